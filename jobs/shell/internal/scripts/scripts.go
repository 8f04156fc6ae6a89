// Package scripts finds the user's own programs in commands, so that a resume can tell that one has
// changed: a program named by its path, a script on PATH, or the file given to an interpreter.
//
// It looks at millions of commands before the first one runs, so it skims words and does not parse.
// Files that are only arguments are left out, since tasks may well rewrite them.
package scripts

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/bash"
)

// maxNames bounds the work for a list in which every command names another program.
const maxNames = 100_000

type role int

const (
	program     role = iota
	wrapper          // the program comes later
	interpreter      // its first argument that is no option is a script
	changeDirectory
)

func roleOf(word string) role {
	switch name := strings.TrimRight(word[strings.LastIndexByte(word, '/')+1:], "0123456789."); name {
	case "env", "exec", "time", "nice", "nohup", "timeout", "stdbuf", "srun", "mpirun", "mpiexec", "then", "else", "do", "if", "{", "!":
		return wrapper
	case "bash", "sh", "zsh", "source", "python", "pypy", "Rscript", "R", "julia", "perl", "ruby", "node", "lua", "octave", "gnuplot", "php":
		return interpreter
	case "cd":
		return changeDirectory
	}
	if word == "." {
		return interpreter
	}
	return program
}

// A Finder gathers scripts from commands.
type Finder struct {
	Digests map[string]string // by path
	shell   *bash.Shell
	seen    map[string]bool
	last    [8]skimmed // the commands of the previous line
}

// NewFinder looks in this process's directory and PATH.
func NewFinder() *Finder {
	return &Finder{Digests: map[string]string{}, shell: bash.New(os.Environ()), seen: map[string]bool{}}
}

var ends, blanks = byteSet(";&|()\n`"), byteSet(" \t;&|()\n`")

func byteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

// Skim notes the scripts of one line. Given a template, it reports whether a replacement string may name another.
func (f *Finder) Skim(line string) (varies bool) {
	dir := ""
	for n := 0; line != "" && len(f.seen) < maxNames; n++ {
		// Neighbouring lines mostly differ only in their arguments.
		last := &f.last[n%len(f.last)]
		if last.head == "" || dir != last.dir || !strings.HasPrefix(line, last.head) {
			*last = f.skimCommand(line, dir)
		}
		varies = varies || strings.IndexByte(last.head, '{') >= 0
		i := len(last.head)
		for i < len(line) && !ends[line[i]] {
			i++
		}
		for dir = last.next; i < len(line) && blanks[line[i]]; i++ {
			if line[i] == ')' {
				dir = "" // a subshell's cd ends with it
			}
		}
		if !strings.HasSuffix(last.head, " ") {
			last.head = "" // its last word may go on in another line
		}
		line = line[i:]
	}
	return varies
}

// A skimmed is the start of a command, up to its arguments, with the directory before and after it.
type skimmed struct{ head, dir, next string }

func (f *Finder) skimCommand(line, dir string) skimmed {
	s, i := skimmed{dir: dir, next: dir}, 0
	for after := wrapper; after != program && i < len(line) && !ends[line[i]]; {
		if blanks[line[i]] {
			i++
			continue
		}
		var word string
		switch word, i = nextWord(line, i); {
		case after == changeDirectory:
			s.next, after = within(dir, word), program
		case word == "" || word[0] == '-' || strings.IndexByte(word, '=') >= 0 || after == wrapper && isAmount(word):
		case after == interpreter:
			f.note(within(dir, word), false)
			after = program
		default:
			if after = roleOf(word); after == program && strings.IndexByte(word, '/') >= 0 {
				f.note(within(dir, word), false)
			} else if after == program {
				f.note(word, true)
			}
		}
		if after == program && strings.HasPrefix(line[i:], " ") {
			s.head = line[:i+1]
			return s
		}
	}
	s.head = strings.TrimRight(line[:i], " ")
	return s
}

// isAmount recognises the 4 in `mpirun -n 4` and the 5m in `timeout 5m`.
func isAmount(word string) bool {
	return word[0] >= '0' && word[0] <= '9' && strings.Trim(word, "0123456789.smhd") == ""
}

func nextWord(command string, i int) (word string, end int) {
	quote, special := byte(0), false
	for end = i; end < len(command) && (quote != 0 || !blanks[command[end]]); end++ {
		switch c := command[end]; {
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, special = c, true
		case c == '$' || c == '~':
			special = true
		}
	}
	if word = command[i:end]; special {
		if rest, ok := strings.CutPrefix(word, "~/"); ok {
			word = "$HOME/" + rest
		}
		word = os.ExpandEnv(strings.NewReplacer(`"`, "", "'", "").Replace(word))
	}
	return word, end
}

func within(dir, path string) string {
	if dir == "" || filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func (f *Finder) note(name string, onPath bool) {
	if f.seen[name] {
		return
	}
	f.seen[strings.Clone(name)] = true
	path := name
	if onPath {
		path, _ = f.shell.Find(name)
	}
	// The system's programs are updated under every long run, and are not the user's to keep.
	if strings.HasPrefix(path, "/usr/bin/") || strings.HasPrefix(path, "/bin/") {
		return
	}
	if digest, ok := digestOf(path, onPath); ok {
		f.Digests[filepath.Clean(path)] = digest
	}
}

func digestOf(path string, onlyScript bool) (string, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	in, hash := bufio.NewReader(file), xxh3.New()
	if start, _ := in.Peek(2); onlyScript && string(start) != "#!" {
		return "", false
	}
	_, err = io.Copy(hash, in)
	return fmt.Sprintf("%016x", hash.Sum64()), err == nil
}
