// Package model turns a model file and a table of data into a log density with its gradient.
//
// A Model is the checked file. Binding it to a Table, where the table is, gives Data: the rows in use and
// a Plan, which is the compiled model as plain data and holds no rows. Data is dealt into Shards, and a
// shard is cut into chunks, each one flat array. Anywhere, a plan and some of a shard's chunks make a
// Density; the densities of all its chunks together evaluate the shard, to the same bits however they are
// divided.
//
// The trade-off is time at binding for time per gradient. Whatever depends only on data is computed once,
// rows that can be merged exactly are merged, and the rest runs as a short list of vector kernels. That
// costs some passes through the cache that fused code would save, and needs no compiler at run time.
//
// Errors are whole messages for the user: they name the file, the line or row, and the cause.
package model

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// A Model is a checked model file. Any number of goroutines may use it.
type Model struct {
	path string
	text []byte
	spec *spec.Spec
}

// Load reads a model file. The values in set replace those of its [constants].
func Load(path string, set map[string]float64) (*Model, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the model: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, spec.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the model: %w", err)
	}
	return Parse(path, text, set)
}

// Parse is Load for a file that has already been read.
func Parse(path string, text []byte, set map[string]float64) (*Model, error) {
	s, err := spec.Read(path, text, set)
	if err != nil {
		return nil, err
	}
	return &Model{path, text, s}, nil
}

// Text returns the file as it was read. The caller must not change it.
func (m *Model) Text() []byte { return m.text }

// DataPath returns the data file that the model names, or "" if it names none.
func (m *Model) DataPath() string {
	if m.spec.Data == "" || filepath.IsAbs(m.spec.Data) {
		return m.spec.Data
	}
	return filepath.Join(filepath.Dir(m.path), m.spec.Data)
}

// Columns returns the columns of a header that the model needs as numbers, and those it needs as labels.
// A column may be both.
func (m *Model) Columns(header []string) (numbers, labels []string, err error) {
	usage, err := m.spec.Usage(header)
	if err != nil {
		return nil, nil, err
	}
	return usage.Numbers, usage.Labels, nil
}

// Width returns the widest kernels that this processor runs: 8 for AVX-512, 4 for AVX2, and 1 for plain
// Go. Results can differ in their last bits between widths.
func Width() int { return vector.Width() }
