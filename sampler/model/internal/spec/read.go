package spec

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// MaxSize is the largest model file, in bytes.
const MaxSize = 1 << 20

// The range of quadrature_points.
const leastPoints, defaultPoints, mostPoints = 8, 32, 1024

var (
	settings      = []string{"data", "where", "weights", "missing", "quadrature_points"}
	sections      = []string{"constants", "parameters", "define", "likelihood"}
	parameterKeys = []string{"prior", "lower", "upper", "init", "by", "columns"}
)

// Read checks a model file's contents, with some of its constants set to other values.
func Read(path string, contents []byte, set map[string]float64) (*Spec, error) {
	if len(contents) > MaxSize {
		return nil, fmt.Errorf("%s: a model file may have at most 1 MiB; is this the data?", path)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(contents))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var top map[string]any
	meta, err := toml.Decode(text, &top)
	if at, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, fmt.Errorf("%s line %d: not valid TOML: %s (expressions go in straight quotes)", path, at.Position.Line, at.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r := reader{Spec: &Spec{
		Points: defaultPoints, Defines: map[string]*Entry{}, file: &file{path, text}, parameters: map[string]*Parameter{},
	}}
	seen := map[[2]string]bool{}
	for _, key := range meta.Keys() {
		section, isSection := top[key[0]].(map[string]any)
		switch {
		case !isSection || !slices.Contains(sections, key[0]):
			r.setting(key[:1], top[key[0]])
		case len(key) > 1 && !seen[[2]string(key)]:
			seen[[2]string(key)] = true
			r.entry(key[:2:2], section[key[1]])
		}
	}
	r.override(set)
	if r.err != nil {
		return nil, r.err
	}
	return r.Spec, r.check()
}

// A reader keeps the first error and carries on harmlessly.
type reader struct {
	*Spec
	constants []string
	err       error
}

func (r *reader) fail(key toml.Key, format string, args ...any) {
	if r.err == nil {
		r.err = r.file.errorf(key, format, args...)
	}
}

func (r *reader) text(key toml.Key, value any) string {
	s, ok := value.(string)
	if !ok || s == "" {
		r.fail(key, "this must be text in quotes, not %#v", value)
	}
	return s
}

func number(v float64) *syntax.Expr {
	return &syntax.Expr{Kind: syntax.Number, Value: v, Source: strconv.FormatFloat(v, 'g', -1, 64)}
}

func (r *reader) expression(key toml.Key, value any) *syntax.Expr {
	switch v := value.(type) {
	case int64:
		return number(float64(v))
	case float64:
		if !math.IsNaN(v) {
			return number(v)
		}
	case string:
		e, err := syntax.Parse(v)
		if err == nil {
			return e
		}
		r.fail(key, "in %q: %w", v, err)
	case map[string]any:
		r.fail(key, "a name with a dot needs quotes around it")
	}
	r.fail(key, "this must be a number or an expression in quotes, not %v", value)
	return number(0)
}

func (r *reader) newEntry(key toml.Key, value any) *Entry {
	return &Entry{r.expression(key, value), r.file, key}
}

func (r *reader) setting(key toml.Key, value any) {
	switch key[0] {
	case "data":
		r.Data = r.text(key, value)
	case "where":
		r.Where = r.newEntry(key, r.text(key, value))
	case "weights":
		r.Weights = r.newEntry(key, value)
	case "missing":
		if r.DropMissing = value == "drop"; !r.DropMissing && value != "error" {
			r.fail(key, `this must be "drop" or "error"`)
		}
	case "quadrature_points":
		n, _ := value.(int64)
		if r.Points = int(n); n < leastPoints || n > mostPoints {
			r.fail(key, "this must be a whole number from %d to %d", leastPoints, mostPoints)
		}
	case "constants", "parameters", "define", "likelihood":
		r.fail(key, "this must be a section: write [%s]", key[0])
	default:
		r.fail(key, "unknown key%s", Suggest(key[0], slices.Concat(settings, sections)))
	}
}

func (r *reader) entry(key toml.Key, value any) {
	name := key[1]
	if text, ok := value.(string); ok && slices.Contains(settings, name) && !isDistribution(text) && key[0] != "define" {
		r.fail(key, "this must come before the first [section]")
	}
	if key[0] == "likelihood" {
		r.Responses = append(r.Responses, &Response{*r.newEntry(key, value), name, r.expression(key, name)})
		return
	}
	if !syntax.IsName(name) || name == "pi" {
		r.fail(key, "a name holds letters, digits, dots and underscores, does not start with a digit, and is not pi")
	}
	if r.Defines[name] != nil || r.parameters[name] != nil {
		r.fail(key, "this name is already in use")
	}
	switch key[0] {
	case "parameters":
		r.parameters[name] = r.parameter(key, value)
		r.Parameters = append(r.Parameters, r.parameters[name])
	case "constants":
		if _, ok := value.(string); ok {
			r.fail(key, "a constant is a number without quotes; expressions go under [define]")
		}
		r.constants = append(r.constants, name)
		fallthrough
	default:
		r.Defines[name] = r.newEntry(key, value)
	}
}

func (r *reader) parameter(key toml.Key, value any) *Parameter {
	fields, ok := value.(map[string]any)
	if !ok {
		fields = map[string]any{"prior": value}
	}
	p := &Parameter{Name: key[1]}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		switch at, v := append(key, field), fields[field]; field {
		case "prior":
			p.Entry = *r.newEntry(key, v)
		case "lower":
			p.Lower = r.expression(at, v)
		case "upper":
			p.Upper = r.expression(at, v)
		case "init":
			p.Init = r.expression(at, v)
		case "by":
			p.By = r.text(at, v)
		case "columns":
			list, isList := v.([]any)
			if !isList || len(list) == 0 {
				r.fail(at, `this must be a list of names or patterns, such as ["age", "x*"]`)
			}
			for _, item := range list {
				p.Columns = append(p.Columns, r.text(at, item))
			}
		default:
			r.fail(key, "unknown key %q%s", field, Suggest(field, parameterKeys))
		}
	}
	if p.Expr == nil {
		r.fail(key, `there is no prior; for an improper one write prior = "flat()"`)
	}
	if p.By != "" && p.Columns != nil {
		r.fail(key, "a parameter has either by or columns, not both")
	}
	return p
}

func (r *reader) override(set map[string]float64) {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		switch v := set[name]; {
		case !slices.Contains(r.constants, name):
			r.fail(nil, "--set %s: there is no such name under [constants]%s", name, Suggest(name, r.constants))
		case math.IsNaN(v):
			r.fail(nil, "--set %s: the value is not a number", name)
		default:
			r.Defines[name].Expr = number(v)
		}
	}
}

// Suggest returns the end of a message about an unknown name: the nearest known one, or else a list.
func Suggest(name string, known []string) string {
	const listed = 30
	best, nearest := "", min(3, 1+len(name)/3)
	for _, candidate := range known {
		if d := distance(strings.ToLower(name), strings.ToLower(candidate), nearest); d < nearest {
			best, nearest = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) == 0:
		return ""
	case len(known) > listed:
		known = append(known[:listed:listed], "…")
	}
	return " (there are: " + strings.Join(known, ", ") + ")"
}

// distance counts the edits between two strings, up to a small limit.
func distance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || limit == 0 {
		return min(len(a)+len(b), limit)
	}
	return 1 + min(distance(a[1:], b, limit-1), distance(a, b[1:], limit-1), distance(a[1:], b[1:], limit-1))
}
