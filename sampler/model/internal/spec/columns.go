package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// Columns are columns of the data, each list in the order of first use.
type Columns struct{ Numbers, Labels []string }

// A Usage is what a model needs of a table with a given header.
type Usage struct {
	Columns
	Where   Columns             // those that decide which rows are used
	Matched map[string][]string // for each parameter that has columns
	Spelled map[string]string   // how the model writes each column that it names
}

// Usage finds the model's columns in a header.
func (s *Spec) Usage(header []string) (*Usage, error) {
	f := finder{checker: checker{Spec: s}, header: header, has: map[string]bool{}, seen: map[string]bool{}, spelled: map[string]string{}}
	for _, name := range header {
		f.has[name] = true
		if p := s.parameters[name]; p != nil {
			f.fail(&p.Entry, "the data has a column of this name; rename the parameter")
		} else if e := s.Defines[name]; e != nil {
			f.fail(e, "the data has a column of this name; choose another")
		}
	}
	u := &Usage{Matched: map[string][]string{}, Spelled: f.spelled}
	if s.Where != nil {
		f.find(s.Where, "", s.Where.Expr)
		u.Where = f.distinct()
	}
	unmatched := f.reserved()
	for _, r := range s.Responses {
		f.find(&r.Entry, "", r.Expr.Args...)
	}
	for _, p := range s.Parameters {
		if p.By != "" {
			f.column(&p.Entry, &f.Labels, p.By)
		}
		f.find(&p.Entry, "", p.Uses()...)
	}
	unmatched = distinct(append(unmatched, f.Labels...))
	for _, p := range s.Parameters {
		if p.Columns != nil {
			u.Matched[p.Name] = f.match(p, unmatched)
		}
	}
	u.Columns = f.distinct()
	return u, f.err
}

type finder struct {
	checker
	Columns   // with repeats
	header    []string
	has, seen map[string]bool
	spelled   map[string]string
}

// reserved finds the responses and the weights, which no pattern should take for predictors.
func (f *finder) reserved() []string {
	own := finder{checker: f.checker, header: f.header, has: f.has, spelled: f.spelled, seen: map[string]bool{}}
	for _, each := range []*finder{&own, f} {
		for _, r := range f.Responses {
			each.find(&r.Entry, "", r.Observed)
		}
		if f.Weights != nil {
			each.find(f.Weights, "", f.Weights.Expr)
		}
	}
	return own.Numbers
}

// column adds to a list the column that a name stands for, and returns it. That may be in another letter
// case, unless the model itself tells the two apart, as it does with t and T.
func (f *finder) column(at *Entry, list *[]string, name string) string {
	alike := []string{name}
	if !f.has[name] {
		alike = slices.DeleteFunc(slices.Clone(f.header), func(column string) bool { return !strings.EqualFold(column, name) })
	}
	if len(alike) != 1 {
		known := slices.Concat(f.header, slices.Sorted(maps.Keys(f.parameters)), slices.Sorted(maps.Keys(f.Defines)))
		f.fail(at, "%q is not a column of the data, a parameter or a definition%s", name, Suggest(name, known))
		return name
	}
	if earlier, ok := f.spelled[alike[0]]; ok && earlier != name {
		f.fail(at, "the model uses both %s and %s, but the data has only a column %q", earlier, name, alike[0])
	}
	f.spelled[alike[0]] = name
	*list = append(*list, alike[0])
	return alike[0]
}

// distinct returns the first of each name.
func distinct(names []string) (first []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], first = true, append(first, name)
		}
	}
	return first
}

func (c Columns) distinct() Columns { return Columns{distinct(c.Numbers), distinct(c.Labels)} }

// find collects columns. The variables of enclosing integrals are in bound, each after a space.
func (f *finder) find(at *Entry, bound string, list ...*syntax.Expr) {
	for _, e := range list {
		switch column, _, comparesText := TextComparison(e); {
		case comparesText:
			f.column(at, &f.Labels, column)
		case e.Kind == syntax.Name:
			f.resolve(at, bound, e.Name)
		case e.Kind == syntax.Index:
			if f.resolve(at, bound, e.Name); e.Args[0].Kind == syntax.Name {
				f.column(at, &f.Labels, e.Args[0].Name)
			}
		case e.Kind == syntax.Call && e.Name == "integral":
			f.find(at, bound+" "+e.Args[1].Name, e.Args[0])
			f.find(at, bound, e.Args[2:]...)
		default:
			sound := f.err == nil
			f.find(at, bound, e.Args...)
			if sound && f.err != nil && comparesNames(e) && f.has[e.Args[0].Name] {
				f.err = fmt.Errorf("%w; a label needs quotes, as in %s %s '%s'", f.err, e.Args[0].Name, e.Name, e.Args[1].Name)
			}
		}
	}
}

func comparesNames(e *syntax.Expr) bool {
	return e.Kind == syntax.Call && (e.Name == "==" || e.Name == "!=") && e.Args[0].Kind == syntax.Name && e.Args[1].Kind == syntax.Name
}

func (f *finder) resolve(at *Entry, bound, name string) {
	switch definition := f.Defines[name]; {
	case f.parameters[name] != nil, strings.Contains(bound+" ", " "+name+" "), name == "pi" && !f.has[name]:
	case definition == nil:
		f.column(at, &f.Numbers, name)
	case !f.seen[name+bound]:
		f.seen[name+bound] = true
		f.find(definition, bound, definition.Expr)
	}
}

// match returns a parameter's columns: in the order of its patterns, and for each in that of the header.
func (f *finder) match(p *Parameter, unmatched []string) []string {
	var matched []string
	for _, pattern := range p.Columns {
		if f.has[pattern] || !strings.ContainsAny(pattern, "*?") {
			matched = append(matched, f.column(&p.Entry, &f.Numbers, pattern))
			continue
		}
		var names []string
		wild := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		for _, flags := range []string{"", "(?i)"} {
			if fits := regexp.MustCompile(flags + "^" + wild + "$"); len(names) == 0 {
				names = slices.DeleteFunc(slices.Clone(f.header), func(name string) bool {
					return name == "" || !fits.MatchString(name) || slices.Contains(unmatched, name)
				})
			}
		}
		if len(names) == 0 {
			f.fail(&p.Entry, "no column matches %q%s", pattern, Suggest("", f.header))
		}
		matched, f.Numbers = append(matched, names...), append(f.Numbers, names...)
	}
	return distinct(matched)
}
