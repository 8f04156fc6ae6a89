// Package bash decides how a line of bash is started.
//
// Starting bash costs as much as a short program, so a line that is only a program and its
// arguments is started directly. Every doubt is settled in favour of bash.
package bash

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/syntax"
)

// A Shell knows what bash would do in one environment.
type Shell struct {
	path      []string
	functions map[string]bool
	always    bool // the environment changes how bash behaves
}

// New returns the shell of the given environment.
func New(environ []string) *Shell {
	s := &Shell{functions: map[string]bool{}}
	for _, entry := range environ {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "PATH":
			s.path = strings.Split(value, ":")
		case "BASH_ENV", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT", "EXECIGNORE":
			s.always = s.always || value != ""
		default:
			if function, ok := strings.CutPrefix(name, "BASH_FUNC_"); ok {
				s.functions[strings.TrimRight(function, "%()")] = true
			}
		}
	}
	return s
}

// Direct returns the program and arguments that bash would run for line, if it would do no more.
func (s *Shell) Direct(line string) (program string, args []string, ok bool) {
	if s.always {
		return "", nil, false
	}
	args = Words(line)
	if len(args) == 0 || s.functions[args[0]] || syntax.IsKeyword(args[0]) || strings.ContainsAny(args[0], "=%") {
		return "", nil, false
	}
	if builtins[args[0]] {
		program, ok = standIn(args)
	} else {
		program, ok = s.Find(args[0])
	}
	return program, args, ok
}

// standIn finds the system's own program for a builtin, where the two agree.
func standIn(args []string) (string, bool) {
	differs := func(arg string) bool { return strings.HasPrefix(arg, "-") || strings.Contains(arg, `\`) }
	if args[0] != "echo" && args[0] != "true" && args[0] != "false" || slices.ContainsFunc(args[1:], differs) {
		return "", false
	}
	return "/bin/" + args[0], true
}

// Find searches PATH as bash does.
func (s *Shell) Find(name string) (string, bool) {
	if strings.Contains(name, "/") {
		return name, true
	}
	for _, dir := range s.path {
		if !filepath.IsAbs(dir) && dir != "." {
			return "", false // bash has rules of its own for "" and "~"
		}
		file := strings.TrimSuffix(dir, "/") + "/" + name
		if unix.Access(file, unix.X_OK) == nil {
			info, err := os.Stat(file)
			return file, err == nil && info.Mode().IsRegular()
		}
	}
	return "", false
}

// Words splits a line that holds only words and quotes. It returns nil for any other.
func Words(line string) []string {
	var words []string
	var word []byte
	inWord := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == ' ' || c == '\t':
			if inWord {
				words, word, inWord = append(words, string(word)), word[:0], false
			}
		case c == '\'' || c == '"':
			quoted, _, closed := strings.Cut(line[i+1:], line[i:i+1])
			if !closed || c == '"' && strings.ContainsAny(quoted, "$`\\") {
				return nil
			}
			word, inWord = append(word, quoted...), true
			i += len(quoted) + 1
		case c < ' ' || c > '~' || strings.IndexByte("!#$&()*;<>?[\\]`{|}~", c) >= 0:
			return nil
		default:
			word, inWord = append(word, c), true
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	return words
}

// Launched returns line with its program started by launcher, such as "mpirun -n 4". Redirections
// and pipes stay outside the launcher. A line that does more is run whole by every process.
func Launched(launcher, line string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err == nil && len(file.Stmts) == 1 {
		first := file.Stmts[0]
		for {
			pipe, ok := first.Cmd.(*syntax.BinaryCmd)
			if !ok || pipe.Op != syntax.Pipe && pipe.Op != syntax.PipeAll {
				break
			}
			first = pipe.X
		}
		if call, ok := first.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			at := call.Args[0].Pos().Offset()
			return line[:at] + launcher + " " + line[at:]
		}
	}
	return launcher + " bash -c '" + strings.ReplaceAll(line, "'", `'\''`) + "'"
}

// Awaited returns line so that, if it ends in &, its status is still its last command's and not
// always 0. A line that names setsid may start a daemon, which must not be waited for.
func Awaited(line string) string {
	at := strings.LastIndexByte(line, '&')
	if rest := strings.TrimSpace(line[at+1:]); at < 0 || rest != "" && rest[0] != '#' || strings.Contains(line, "setsid") {
		return line
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) == 0 || !file.Stmts[len(file.Stmts)-1].Background {
		return line
	}
	return line + "\nwait $!"
}

var builtins = func() map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(`. : [ alias bg bind break builtin caller cd command compgen complete compopt continue
		declare dirs disown echo elif enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile
		popd printf pushd pwd read readarray readonly return set shift shopt source suspend test times trap true type typeset
		ulimit umask unalias unset wait`) {
		set[name] = true
	}
	return set
}()
