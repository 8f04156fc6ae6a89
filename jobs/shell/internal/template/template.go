// Package template fills in replacement strings such as {}, {2/.} and {column}.
//
// A field is one replacement string. Its site is where it stands in the command, as bash will
// read it: bare, inside quotes, in a here-document, in arithmetic. The command is parsed once to
// find each site, so filling it in is only appending. A value is always text: where no quoting
// can promise that, the value is refused.
package template

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Template is a command, or plain text, with fields.
type Template struct {
	fields []field
	tail   string // what follows the last field
}

// Inputs describes the values that each task brings.
type Inputs struct {
	Names []string // one for each value
	Table bool     // some names are a table's columns, so an unknown {name} is a mistake
}

type field struct {
	before string // the text since the previous field
	name   string // as written
	input  int    // an index into the values, or one of the constants below
	trim   string // "", ".", "/", "//" or "/."
	site   site
}

const (
	everyInput = -1 - iota
	taskNumber
	lateValue
	unknownName
	unknownPosition // in quotes it is someone else's syntax, like the count in "[0-9]{4}"
)

var (
	braces   = regexp.MustCompile(`\{[^{}\n]*\}`)
	position = regexp.MustCompile(`^(-?[0-9]+)?(\.|/|//|/\.)?$`)
	columned = regexp.MustCompile(`^(.+?)(\.|//|/\.|/)$`)
	// GNU parallel has these and we do not. Left in a command they would pass for text.
	foreign = regexp.MustCompile(`^(=.*=|[0-9]+=.*=)$`)
)

// Text compiles text that no shell will read, such as a file name.
func Text(text string, in Inputs) (*Template, error) {
	t, err := split(text, in)
	if err != nil {
		return nil, err
	}
	for i := range t.fields {
		if t.fields[i].input <= unknownName {
			return nil, in.unknown(t.fields[i].name)
		}
	}
	return t, nil
}

// Command compiles a bash command.
func Command(text string, in Inputs) (*Template, error) {
	t, err := split(text, in)
	if err != nil {
		return nil, err
	}
	if err := t.locate(); err != nil {
		return nil, err
	}
	var kept []field
	carried := ""
	for _, f := range t.fields {
		switch {
		case f.input == unknownName && f.site.is(bare, doubleQuoted), f.input == unknownPosition && f.site.is(bare):
			return nil, in.unknown(f.name)
		case f.input <= unknownName, f.site.literal():
			carried += f.before + f.name
		case f.site.refusal() != "":
			return nil, fmt.Errorf("%s cannot stand %s", f.name, f.site.refusal())
		default:
			f.before, carried = carried+f.before, ""
			kept = append(kept, f)
		}
	}
	return &Template{fields: kept, tail: carried + t.tail}, nil
}

func (in Inputs) unknown(name string) error {
	return fmt.Errorf("%s names no input; the inputs are %s (braces that are meant as text go in single quotes)",
		name, strings.Join(in.Names, ", "))
}

func split(text string, in Inputs) (*Template, error) {
	t, done := &Template{}, 0
	for _, at := range braces.FindAllStringIndex(text, -1) {
		name := text[at[0]:at[1]]
		if name != "{}" && strings.HasSuffix(text[:at[0]], "$") {
			continue // ${name} belongs to the shell
		}
		f, isField, err := in.field(name)
		if err != nil {
			return nil, err
		}
		if isField {
			f.before, done = text[done:at[0]], at[1]
			t.fields = append(t.fields, f)
		}
	}
	t.tail = text[done:]
	return t, nil
}

// find returns the input with that name, or else the only one that differs just in case, or else -1.
func (in Inputs) find(name string) int {
	if i := slices.Index(in.Names, name); i >= 0 {
		return i
	}
	alike := func(other string) bool { return strings.EqualFold(name, other) }
	if i := slices.IndexFunc(in.Names, alike); !slices.ContainsFunc(in.Names[i+1:], alike) {
		return i
	}
	return -1
}

func (in Inputs) field(name string) (f field, isField bool, err error) {
	inside := name[1 : len(name)-1]
	f = field{name: name, input: in.find(inside)}
	if f.input >= 0 && inside != "" {
		return f, true, nil
	}
	if m := position.FindStringSubmatch(inside); m != nil {
		f.input, f.trim = everyInput, m[2]
		if m[1] == "" {
			return f, true, nil
		}
		n, _ := strconv.Atoi(m[1])
		if f.input = n - 1; n < 0 {
			f.input = len(in.Names) + n
		}
		if f.input < 0 || f.input >= len(in.Names) {
			f.input = unknownPosition
		}
		return f, true, nil
	}
	if m := columned.FindStringSubmatch(inside); m != nil && in.find(m[1]) >= 0 {
		f.input, f.trim = in.find(m[1]), m[2]
		return f, true, nil
	}
	switch {
	case inside == "#":
		f.input = taskNumber
	case lateMarks[name] != "":
		f.input = lateValue
	case foreign.MatchString(inside):
		return f, false, fmt.Errorf("%s: GNU parallel's Perl expressions are not supported", name)
	case in.Table && syntax.ValidName(inside):
		f.input = unknownName
	default:
		return f, false, nil
	}
	return f, true, nil
}

// HasFields reports whether the template has any replacement string.
func (t *Template) HasFields() bool { return len(t.fields) > 0 }

// EndsInArgument reports whether a command has fields, of which the last does not name a program.
func (t *Template) EndsInArgument() bool {
	return t.HasFields() && !t.fields[len(t.fields)-1].site[0].command
}

// UsesInputs reports whether any field takes its value from a task's inputs.
func (t *Template) UsesInputs() bool {
	return slices.ContainsFunc(t.fields, func(f field) bool { return f.input >= everyInput })
}

// TakesAnything reports whether Fill accepts every value.
func (t *Template) TakesAnything() bool {
	return !slices.ContainsFunc(t.fields, func(f field) bool {
		return slices.ContainsFunc(f.site, func(l layer) bool { return l.limit != anything || l.delimiter != "" })
	})
}

// Fill returns the text for task number n. Fields known only where the task runs are left for [Late].
func (t *Template) Fill(n int, values []string) (string, error) {
	w := writer{text: make([]byte, 0, 128)}
	for i := range t.fields {
		f := &t.fields[i]
		w.text = append(w.text, f.before...)
		if err := w.field(f, n, values); err != nil {
			return "", fmt.Errorf("%s %w", f.name, err)
		}
	}
	w.text = append(w.text, t.tail...)
	return w.assignments + string(w.text), nil
}

func (w *writer) field(f *field, n int, values []string) error {
	switch f.input {
	case taskNumber:
		return w.value(f.site, strconv.Itoa(n))
	case lateValue:
		return w.value(f.site, lateMarks[f.name])
	case everyInput:
		for i, v := range values {
			if i > 0 {
				w.text = append(w.text, ' ')
			}
			if err := w.value(f.site, trimmed(v, f.trim)); err != nil {
				return err
			}
		}
		return nil
	}
	return w.value(f.site, trimmed(values[f.input], f.trim))
}

func trimmed(v, how string) string {
	switch how {
	case ".":
		return strings.TrimSuffix(v, path.Ext(v))
	case "/":
		return v[strings.LastIndexByte(v, '/')+1:]
	case "/.":
		return trimmed(trimmed(v, "/"), ".")
	case "//":
		return directory(v)
	}
	return v
}

// directory is dirname(1). Unlike path.Dir it leaves ".." alone, which matters after a symbolic link.
func directory(v string) string {
	dir, _ := path.Split(strings.TrimRight(v, "/"))
	if dir = strings.TrimRight(dir, "/"); dir != "" {
		return dir
	}
	if strings.HasPrefix(v, "/") {
		return "/"
	}
	return "."
}

// No command or value can hold a NUL, so it marks the fields that are filled in late.
var lateMarks = map[string]string{"{%}": "\x001", "{np}": "\x002", "{hostfile}": "\x003"}

// Late holds the values that are known only where a task runs. They must need no quoting.
// An empty one is shown as it was written.
type Late struct{ Slot, Ranks, Hostfile string }

// NeedsHostfile reports whether filled-in text still waits for {hostfile}.
func NeedsHostfile(text string) bool { return strings.Contains(text, lateMarks["{hostfile}"]) }

// Fill completes text that came from [Template.Fill].
func (l Late) Fill(text string) string {
	if strings.IndexByte(text, 0) < 0 {
		return text
	}
	for name, value := range map[string]string{"{%}": l.Slot, "{np}": l.Ranks, "{hostfile}": l.Hostfile} {
		if value == "" {
			value = name
		}
		text = strings.ReplaceAll(text, lateMarks[name], value)
	}
	return text
}
