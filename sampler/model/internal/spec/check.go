package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/library"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

func isDistribution(text string) bool {
	name, _, _ := strings.Cut(text, "(")
	return library.Distributions[strings.TrimSpace(name)] != nil && name != text
}

// Uses returns the expressions that a parameter's prior, bounds and starting value consist of.
func (p *Parameter) Uses() []*syntax.Expr {
	all := append([]*syntax.Expr{p.Lower, p.Upper, p.Init}, p.Expr.Args...)
	return slices.DeleteFunc(all, func(e *syntax.Expr) bool { return e == nil })
}

func (s *Spec) check() error {
	switch {
	case len(s.Parameters) == 0:
		return s.file.errorf(nil, "there are no [parameters]")
	case len(s.Responses) == 0:
		return s.file.errorf(nil, "there is no [likelihood]")
	}
	c := checker{Spec: s, done: map[string]bool{}}
	for _, p := range s.Parameters {
		c.name(p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Defines)) {
		c.name(name)
	}
	for _, r := range s.Responses {
		if d := c.distribution(&r.Entry); d != nil && d.Mean == "" {
			c.fail(&r.Entry, "%s is a prior only", r.Expr.Name)
		}
		c.expressions(&r.Entry, append([]*syntax.Expr{r.Observed}, r.Expr.Args...)...)
	}
	for _, e := range []*Entry{s.Where, s.Weights} {
		if e != nil {
			c.expressions(e, e.Expr)
		}
	}
	return c.err
}

type checker struct {
	*Spec
	path []string // the names being checked, outermost first
	done map[string]bool
	err  error
}

func (c *checker) fail(at *Entry, format string, args ...any) {
	if c.err == nil {
		c.err = at.Errorf(format, args...)
	}
}

// name checks what a parameter or definition stands for, and that it does not lead back to itself.
func (c *checker) name(name string) {
	p, at := c.parameters[name], c.Defines[name]
	if p != nil {
		at = &p.Entry
	}
	if at == nil || c.done[name] || c.err != nil {
		return
	}
	if i := slices.Index(c.path, name); i >= 0 {
		c.fail(at, "this depends on itself: %s → %s", strings.Join(c.path[i:], " → "), name)
		return
	}
	c.path = append(c.path, name)
	if p == nil {
		c.expressions(at, at.Expr)
	} else if d := c.distribution(at); d != nil && d.Count != "" {
		c.fail(at, "%s is discrete, and parameters must be continuous", at.Expr.Name)
	} else {
		c.expressions(at, p.Uses()...)
	}
	c.path, c.done[name] = c.path[:len(c.path)-1], true
}

func (c *checker) distribution(at *Entry) *library.Distribution {
	e := at.Expr
	d := library.Distributions[e.Name]
	switch {
	case e.Kind != syntax.Call || !syntax.IsName(e.Name):
		c.fail(at, "expected a distribution, such as normal(0, 1) or flat(), but found %s", e.Source)
	case d == nil:
		c.fail(at, "unknown distribution %q%s", e.Name, Suggest(e.Name, slices.Sorted(maps.Keys(library.Distributions))))
	default:
		c.arity(at, e, d.Signature)
	}
	return d
}

func (c *checker) arity(at *Entry, call *syntax.Expr, signature string) {
	if want := len(library.Names(signature)); len(call.Args) != want {
		c.fail(at, "%s(%s) takes %s, but %s has %d", call.Name, signature, english.Plural(want, "argument", ""), call.Source, len(call.Args))
	}
}

func (c *checker) expressions(at *Entry, list ...*syntax.Expr) {
	for _, e := range list {
		switch e.Kind {
		case syntax.Text:
			c.fail(at, "text such as %s can only be compared with a column, by == or !=; backticks quote a column's name", e.Source)
		case syntax.Name:
			c.name(e.Name)
		case syntax.Index:
			c.index(at, e)
		case syntax.Call:
			c.call(at, e)
		}
	}
}

func (c *checker) isOwn(name string) bool { return c.parameters[name] != nil || c.Defines[name] != nil }

func (c *checker) index(at *Entry, e *syntax.Expr) {
	switch inside := e.Args[0]; {
	case !c.isOwn(e.Name):
		c.fail(at, "in %s, %s is not a parameter", e.Source, e.Name)
	case inside.Kind != syntax.Text && (inside.Kind != syntax.Name || c.isOwn(inside.Name)):
		c.fail(at, "in %s, the brackets must hold a column's name, or a label in quotes", e.Source)
	}
	c.name(e.Name)
}

func (c *checker) call(at *Entry, e *syntax.Expr) {
	f, ok := library.Functions[e.Name]
	switch column, _, comparesText := TextComparison(e); {
	case comparesText && !c.isOwn(column):
		return
	case library.Distributions[e.Name] != nil:
		c.fail(at, "%s is a distribution, and cannot be part of an expression", e.Name)
	case !ok || f.Hidden:
		c.fail(at, "unknown function %q%s", e.Name, Suggest(e.Name, publicFunctions()))
	default:
		c.arity(at, e, f.Signature)
	}
	if c.err == nil && e.Name == "integral" && (e.Args[1].Kind != syntax.Name || c.isOwn(e.Args[1].Name)) {
		c.fail(at, "the second argument of integral(f, t, a, b) must be a new name, for the variable, not %s", e.Args[1].Source)
	}
	c.expressions(at, e.Args...)
}

func publicFunctions() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(library.Functions)), func(name string) bool {
		return library.Functions[name].Hidden || !syntax.IsName(name) || slices.Contains([]string{"and", "or", "not", "negate"}, name)
	})
}

// TextComparison takes apart an expression such as site == "A".
func TextComparison(e *syntax.Expr) (column, label string, ok bool) {
	if e.Kind == syntax.Call && (e.Name == "==" || e.Name == "!=") {
		for i, arg := range e.Args {
			if other := e.Args[1-i]; arg.Kind == syntax.Name && other.Kind == syntax.Text {
				return arg.Name, other.Name, true
			}
		}
	}
	return "", "", false
}
