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
		isProgram := i >= 2 && programOption.MatchString(words[i-1]) && interpreter.MatchString(path.Base(words[i-2])) &&
			!strings.HasPrefix(w, "'") && !strings.HasPrefix(w, `"`)
		if w == "" || (literal || isProgram) && !Plain(w) {
			joined[i] = "'" + inSingleQuotes.Replace(w) + "'"
		}
	}
	return strings.Join(joined, " ")
}
