// Package spec reads a model file and makes every check that needs no rows of data. Each expression is
// kept as an Entry, which knows its place in the file, so that later faults can name the line too.
package spec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// A Spec is a checked model file. It does not change once read.
type Spec struct {
	Data           string // as written
	Where, Weights *Entry // nil when absent
	DropMissing    bool
	Points         int               // of a quadrature rule
	Parameters     []*Parameter      // in the file's order
	Defines        map[string]*Entry // constants too
	Responses      []*Response

	file       *file
	parameters map[string]*Parameter
}

// A Parameter is an entry of [parameters]. Its expression is the prior.
type Parameter struct {
	Entry
	Name               string
	Lower, Upper, Init *syntax.Expr // nil when absent
	By                 string
	Columns            []string // names and patterns
}

// A Response is an entry of [likelihood]. Its expression is the distribution.
type Response struct {
	Entry
	Name     string
	Observed *syntax.Expr
}

// An Entry is a key of the file and its expression.
type Entry struct {
	Expr *syntax.Expr
	file *file
	key  toml.Key
}

// Parameter returns the parameter with a name, or nil.
func (s *Spec) Parameter(name string) *Parameter { return s.parameters[name] }

// Errorf returns an error that opens with the entry's file, line and key.
func (e *Entry) Errorf(format string, args ...any) error {
	return e.file.errorf(e.key, format, args...)
}

type file struct{ path, text string }

func (f *file) errorf(key toml.Key, format string, args ...any) error {
	place := f.path
	if line := f.line(key); line > 0 {
		place = fmt.Sprintf("%s line %d", f.path, line)
	}
	if len(key) > 1 {
		key = key[1:]
	}
	if len(key) > 0 {
		place += ": " + strings.Join(key, ".")
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

// refuser fails to decode anything, which is how the TOML library is made to tell a key's line.
type refuser struct{}

func (*refuser) UnmarshalTOML(any) error { return errors.ErrUnsupported }

func (f *file) line(key toml.Key) int {
	var table map[string]toml.Primitive
	meta, err := toml.Decode(f.text, &table)
	for i := 0; err == nil && i < len(key); i++ {
		value, ok := table[key[i]]
		switch table = nil; {
		case !ok:
			return 0
		case i < len(key)-1:
			err = meta.PrimitiveDecode(value, &table)
		default:
			err = meta.PrimitiveDecode(value, &refuser{})
		}
	}
	at, _ := errors.AsType[toml.ParseError](err)
	return at.Position.Line
}
