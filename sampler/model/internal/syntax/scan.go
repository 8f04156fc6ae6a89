package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota
	number
	word
	quotedName
	text
	symbol
)

type token struct {
	kind     tokenKind
	text     string
	from, to int
}

func (t token) opensOperand() bool {
	if t.kind == symbol || t.kind == word {
		return t.text == "(" || t.kind == word && infix[t.text] == 0
	}
	return t.kind != end
}

// symbols pairs each spelling with its meaning, longer spellings first. It takes the habits of Python,
// R and text pasted from a paper.
var symbols = [][2]string{
	{"**", "^"}, {"&&", "and"}, {"||", "or"}, {"==", "=="}, {"!=", "!="}, {"<=", "<="}, {">=", ">="},
	{"&", "and"}, {"|", "or"}, {"−", "-"}, {"·", "*"}, {"×", "*"},
}

func scan(source string) ([]token, error) {
	var tokens []token
	for at := 0; ; {
		rest := strings.TrimLeftFunc(source[at:], unicode.IsSpace)
		at = len(source) - len(rest)
		if rest == "" {
			return append(tokens, token{from: at, to: at}), nil
		}
		kind, meaning, size, err := first(rest)
		if err != nil {
			return nil, fmt.Errorf("%w at %s", err, place(source, at))
		}
		tokens = append(tokens, token{kind, meaning, at, at + size})
		at += size
	}
}

// first reads the token that s opens with.
func first(s string) (kind tokenKind, meaning string, size int, err error) {
	r, _ := utf8.DecodeRuneInString(s)
	switch {
	case digits(s) > 0 || r == '.' && digits(s[1:]) > 0:
		size = numberLength(s)
		return number, s[:size], size, nil
	case unicode.IsLetter(r) || r == '_' || r == '.':
		size = len(s) - len(strings.TrimLeftFunc(s, inName))
		return word, s[:size], size, nil
	case r == '`' || r == '"' || r == '\'':
		inside, _, closed := strings.Cut(s[1:], s[:1])
		if !closed {
			return 0, "", 0, fmt.Errorf("nothing closes the %c", r)
		}
		if r == '`' {
			return quotedName, inside, len(inside) + 2, nil
		}
		return text, inside, len(inside) + 2, nil
	}
	for _, pair := range symbols {
		if strings.HasPrefix(s, pair[0]) {
			return symbol, pair[1], len(pair[0]), nil
		}
	}
	if strings.ContainsRune("+-*/^<>!()[],", r) {
		return symbol, s[:1], 1, nil
	}
	if r == '=' {
		return 0, "", 0, fmt.Errorf(`arguments have no names and equality is "==", but there is a lone "="`)
	}
	return 0, "", 0, fmt.Errorf("unexpected %q (put backticks around a column name that holds it)", r)
}

func inName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_' || r == '.'
}

// IsName reports whether s can be written without backticks.
func IsName(s string) bool {
	if s == "" {
		return false
	}
	kind, _, size, err := first(s)
	return err == nil && kind == word && size == len(s)
}

func digits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

func numberLength(s string) int {
	n := digits(s)
	if strings.HasPrefix(s[n:], ".") {
		n += 1 + digits(s[n+1:])
	}
	for _, mark := range []string{"e+", "e-", "E+", "E-", "e", "E"} {
		if exponent, ok := strings.CutPrefix(s[n:], mark); ok && digits(exponent) > 0 {
			return n + len(mark) + digits(exponent)
		}
	}
	return n
}

func place(source string, at int) string {
	return fmt.Sprintf("character %d", utf8.RuneCountInString(source[:at])+1)
}
