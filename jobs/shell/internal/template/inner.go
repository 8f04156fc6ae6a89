package template

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	commandOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	// valueOption matches a shell's options that take the next word, as in `-eo pipefail`.
	valueOption = regexp.MustCompile(`^([-+][a-z]*[oO]|--rcfile|--init-file)$`)

	shells = []string{"sh", "bash", "dash", "ksh", "zsh"}
	// These hand their arguments to a shell, by rules that we do not follow.
	relays = []string{"ssh", "su", "trap", "watch", "alias", "csh", "tcsh", "fish", "parallel"}
	// These hand the word after -c to a shell, and their other arguments to none.
	runners = []string{"flock", "script", "sg", "runuser"}
	// These take variables' names, and bash evaluates a subscript in a name.
	namers = []string{"read", "unset", "mapfile", "readarray", "getopts"}
)

// enterCall reports whether the call gives a shell the child as code, and the field's site in that
// code if it stands in the text itself.
func (l *layer) enterCall(field int, call *syntax.CallExpr, child syntax.Node) (inner site, isCode bool) {
	at := slices.IndexFunc(call.Args, func(w *syntax.Word) bool { return w == child })
	words := wordsOf(call)
	at -= len(call.Args) - len(words)
	if l.command = at == 0; at < 1 {
		return nil, false
	}
	if i := slices.IndexFunc(words[:at], oneOf(relays...)); i >= 0 {
		l.restrict(plainOnly, "in a command for "+words[i])
	}
	code := ""
	switch name := words[0]; {
	case name == "eval":
		code = strings.Join(words[1:], " ")
	case isShellCode(words, at):
		code = strings.TrimPrefix(words[at], "--wrap=")
	case slices.Contains(namers, name), words[at-1] == "-v" && slices.Contains([]string{"printf", "test", "["}, name):
		l.restrict(plainOnly, "for a variable's name")
	}
	if code == "" {
		return nil, at == 1 && (oneOf("source", ".")(words[0]) || isShell(words[0]))
	}
	sites, _ := sitesIn(code)
	if sites[field] == nil {
		l.restrict(plainOnly, "in a command for another shell")
	}
	return sites[field], true
}

// wordsOf returns a call's words from the one that names what really runs.
func wordsOf(call *syntax.CallExpr) (words []string) {
	for _, w := range call.Args {
		if word := unquoted(w); len(words) > 0 || word != "command" && word != "builtin" {
			words = append(words, word)
		}
	}
	return words
}

// oneOf matches programs by name, wherever they are installed.
func oneOf(names ...string) func(string) bool {
	return func(word string) bool { return slices.Contains(names, path.Base(word)) }
}

func isShell(word string) bool { return oneOf(shells...)(word) || word == unknownText }

// isShellCode reports whether words[at] is the command in something like `env bash -ec COMMAND`.
func isShellCode(words []string, at int) bool {
	if words[at-1] == "--wrap" || strings.HasPrefix(words[at], "--wrap=") {
		return slices.ContainsFunc(words[:at], oneOf("sbatch"))
	}
	option := at - 1
	for option > 0 && !commandOption.MatchString(words[option]) && isOption(words, option) {
		option--
	}
	if !commandOption.MatchString(words[option]) {
		return false
	}
	// In `flock FILE grep -c {}` the option is grep's.
	runner := slices.IndexFunc(words[:option], oneOf(runners...))
	return slices.ContainsFunc(words[:option], isShell) || runner >= 0 && operands(words[runner:option]) <= 1
}

// isOption reports whether words[at] is a shell's option, or the value of one.
func isOption(words []string, at int) bool {
	return strings.HasPrefix(words[at], "-") || strings.HasPrefix(words[at], "+") || valueOption.MatchString(words[at-1])
}

// operands counts a program's arguments that are neither options nor numbers, which are options' values.
func operands(words []string) (count int) {
	for i := 1; i < len(words); i++ {
		if !isOption(words, i) && !integer.MatchString(words[i]) {
			count++
		}
	}
	return count
}

// readsCode reports whether s runs its standard input as a script, as `bash` and `ssh host` do.
func readsCode(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok {
		return false
	}
	words := wordsOf(call)
	at := slices.IndexFunc(words, oneOf(shells...))
	if at < 0 {
		return len(words) > 0 && oneOf("ssh", "sbatch", "qsub")(words[0]) || slices.Contains(words, "/dev/stdin") && oneOf("source", ".")(words[0])
	}
	return operands(words[at:]) == 0 || slices.Contains(words[at:], "-s") || slices.Contains(words[at:], "/dev/stdin")
}

// prints reports whether the call's output is its arguments. What others print is the user's to pass on.
func prints(call *syntax.CallExpr) bool {
	words := wordsOf(call)
	return len(words) > 0 && oneOf("echo", "printf")(words[0])
}

// unknownText stands for an expansion, whose value is known only when the task runs.
const unknownText = "${unknown}"

var (
	bareEscape   = regexp.MustCompile(`(?s)\\(.)`)
	quotedEscape = regexp.MustCompile("\\\\([\\\\$\"`])")
)

// unquoted returns a word as the program will get it.
func unquoted(w *syntax.Word) string { return unquotedParts(w.Parts, bareEscape) }

func unquotedParts(parts []syntax.WordPart, escape *regexp.Regexp) string {
	var text strings.Builder
	for _, p := range parts {
		switch p := p.(type) {
		case *syntax.Lit:
			text.WriteString(escape.ReplaceAllString(p.Value, "$1"))
		case *syntax.DblQuoted:
			text.WriteString(unquotedParts(p.Parts, quotedEscape))
		case *syntax.SglQuoted:
			if p.Dollar && strings.Contains(p.Value, `\`) {
				return unknownText
			}
			text.WriteString(p.Value)
		default:
			text.WriteString(unknownText)
		}
	}
	return text.String()
}
