package template

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// interpreter matches programs that take a whole program as the argument of -c or -e.
var (
	interpreter   = regexp.MustCompile(`^((ba|da|k|z)?sh|python[0-9.]*|perl|ruby|Rscript|julia|node)$`)
	programOption = regexp.MustCompile(`^-[a-z]*[ce]$`)
)

// Join makes one command of the words on our command line. As in GNU parallel they are joined
// with spaces and read as bash, unless literal is set, which keeps each word one argument.
// The program in `sh -c 'a; b'` is always kept whole, since split up it could only misbehave.
func Join(words []string, literal bool) string {
	joined := slices.Clone(words)
	for i, w := range words {
		isProgram := takesProgram(words[:i]) && !strings.HasPrefix(w, "'") && !strings.HasPrefix(w, `"`)
		if w == "" || (literal || isProgram) && !Plain(w) {
			joined[i] = "'" + inSingleQuotes.Replace(w) + "'"
		}
	}
	return strings.Join(joined, " ")
}

// takesProgram reports whether the words end like `bash -o pipefail -c`, so that the next is a program.
func takesProgram(words []string) bool {
	at := len(words) - 1
	if at < 1 || !programOption.MatchString(words[at]) {
		return false
	}
	for at--; at > 0 && isOption(words, at); {
		at--
	}
	return interpreter.MatchString(path.Base(words[at]))
}
