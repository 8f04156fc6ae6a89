package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A site has one layer for each shell that reads the field, outermost first: the field in
// `bash -c 'echo {}'` has two, and one in plain text has none.
type site []layer

type quoting int

const (
	bare quoting = iota
	singleQuoted
	doubleQuoted
	dollarQuoted // $'…'
	document     // <<END
	rawDocument  // <<'END'
	comment
)

// A limit says which values a layer can take.
type limit int

const (
	anything limit = iota
	plainOnly
	subscriptOnly
	integerOnly
)

type layer struct {
	quoting  quoting
	limit    limit
	where    string // names the reason for the limit, or for refusing the site
	refused  bool
	indirect bool // quotes are unreliable here, so the value travels in a variable
	command  bool // bash looks for reserved words here
	delicate bool // even a plain value needs quotes, as in `echo {}>file`

	afterBackslash, afterVariable bool
	startsNumber                  bool // no digit or base, as in 10#{}, stands before it

	delimiter   string // of the enclosing here-document
	left, right string // the field's neighbours on its line of that document
	crowded     bool   // another field shares that line
}

func (l *layer) restrict(to limit, where string) {
	if to > l.limit {
		l.limit, l.where = to, where
	}
}

// literal reports whether the field is no field after all: it is escaped, or in a comment.
func (s site) literal() bool {
	for _, l := range s {
		if l.quoting == comment || l.quoting == bare && l.afterBackslash {
			return true
		}
	}
	return false
}

// is reports whether the innermost shell sees the field in one of these ways.
func (s site) is(ways ...quoting) bool {
	return !s.literal() && slices.Contains(ways, s[len(s)-1].quoting)
}

func (s site) refusal() string {
	for _, l := range s {
		if l.refused {
			return l.where
		}
	}
	return ""
}

// Plain reports whether every shell reads s as itself wherever it stands.
func Plain(s string) bool {
	for i := range len(s) {
		c := s[i]
		if (c|0x20 < 'a' || c|0x20 > 'z') && (c < '-' || c > '9') && c != '_' && c != '+' && c != 0 {
			return false
		}
	}
	return s != ""
}

// Quote returns s as one shell word, spelled as GNU parallel spells it.
func Quote(s string) string {
	if Plain(s) {
		return s
	}
	if s == "" {
		return "''"
	}
	quoted := "'" + inSingleQuotes.Replace(s) + "'"
	return strings.TrimSuffix(strings.TrimPrefix(quoted, "''"), "''")
}

var (
	inSingleQuotes = strings.NewReplacer(`'`, `'"'"'`)
	inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	inDollarQuotes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

	integer   = regexp.MustCompile(`^[-+\x00]?[0-9]+$`)
	octal     = regexp.MustCompile(`^[-+]?0+([89]|[1-9][0-9]+)$`) // and not the same number in decimal
	subscript = regexp.MustCompile(`^[-\x00]?\w+$`)
)

type writer struct {
	assignments string // of the variables that carry values to indirect sites
	variables   int
	text        []byte
}

func (w *writer) value(s site, v string) error {
	for i := len(s) - 1; i >= 0; i-- {
		l := &s[i]
		if err := l.admit(v); err != nil {
			return err
		}
		if l.indirect && l.limit < subscriptOnly && (!Plain(v) || strings.Contains(l.delimiter, v)) {
			v = l.reference(w.variable(v))
		} else {
			v = l.quote(v)
		}
		if l.afterBackslash && l.quoting != singleQuoted && l.quoting != rawDocument {
			v = `\` + v
		}
	}
	w.text = append(w.text, v...)
	return nil
}

func (w *writer) variable(v string) string {
	w.variables++
	name := fmt.Sprint("taskfarm_value_", w.variables)
	w.assignments += name + "=" + Quote(v) + "; "
	return "${" + name + "}"
}

func (l *layer) admit(v string) error {
	switch {
	case l.limit == integerOnly && !integer.MatchString(v):
		return fmt.Errorf("stands %s, so its value must be a whole number, not %q", l.where, v)
	case l.limit == integerOnly && l.startsNumber && octal.MatchString(v):
		return fmt.Errorf("stands %s, where bash would read %s as octal; write $((10#{})) to have it read as decimal", l.where, v)
	case l.limit == subscriptOnly && !subscript.MatchString(v):
		return fmt.Errorf("stands %s, so its value must be a whole number or one word, not %q", l.where, v)
	case l.limit == plainOnly && !Plain(v):
		return fmt.Errorf("stands %s, where %q could be read as code; only letters, digits and _ . / + - are safe there", l.where, v)
	case l.delimiter != "" && !l.indirect && l.endsDocument(v):
		return fmt.Errorf("has the value %q, which would end its here-document; choose another delimiter than %s", v, l.delimiter)
	}
	return nil
}

func (l *layer) endsDocument(v string) bool {
	for line := range strings.SplitSeq(l.left+v+l.right, "\n") {
		line = strings.TrimLeft(line, "\t")
		if line == l.delimiter || l.crowded && line != "" && strings.Contains(l.delimiter, line) {
			return true
		}
	}
	return false
}

func (l *layer) reference(variable string) string {
	switch l.quoting {
	case bare:
		return `"` + variable + `"`
	case singleQuoted:
		return `'"` + variable + `"'`
	case dollarQuoted:
		return `'"` + variable + `"$'`
	}
	return variable
}

func (l *layer) quote(v string) string {
	switch l.quoting {
	case bare:
		if l.limit < subscriptOnly && Plain(v) && (l.delicate || l.afterVariable || l.command && syntax.IsKeyword(v)) {
			return "'" + v + "'"
		}
		return Quote(v)
	case singleQuoted:
		return inSingleQuotes.Replace(v)
	case dollarQuoted:
		return inDollarQuotes.Replace(v)
	case doubleQuoted:
		if l.afterVariable {
			return `""` + inDoubleQuotes.Replace(v)
		}
		return inDoubleQuotes.Replace(v)
	case document:
		if l.afterVariable {
			return "${-:0:0}" + v // an empty expansion ends the variable's name
		}
	}
	return v
}
