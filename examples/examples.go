// Package examples holds model files, and seeded generators of data whose true values are known.
// The starter that `taskfarm example` writes, the tests and the benchmark all use them.
package examples

import (
	"bufio"
	"embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed models sweep
var files embed.FS

// Example is a model with a way to make data for it.
type Example struct {
	Name, About string
	Rows        int                // the usual size
	Truth       map[string]float64 // by the names in summary.csv; effects of single levels are left out

	model   string
	columns string
	rows    func(g *generator, n int)
}

// Find returns the example with that name.
func Find(name string) (Example, error) {
	var names []string
	for _, e := range All() {
		if e.Name == name {
			return e, nil
		}
		names = append(names, e.Name)
	}
	return Example{}, fmt.Errorf("there is no example %q; there are %s", name, strings.Join(names, ", "))
}

// Write puts model.toml and data.csv in dir. It writes nothing if either is there.
func (e Example) Write(dir string, rows int) error { return create(dir, e.files(rows)) }

// WriteStarter also puts a parameter sweep there: params.csv and simulate.sh.
func (e Example) WriteStarter(dir string, rows int) error {
	return create(dir, append(e.files(rows),
		file{"params.csv", 0o666, embedded("sweep/params.csv")},
		file{"simulate.sh", 0o777, embedded("sweep/simulate.sh")}))
}

func (e Example) files(rows int) []file {
	return []file{
		{"model.toml", 0o666, embedded("models/" + e.model + ".toml")},
		{"data.csv", 0o666, func(w io.Writer) error {
			g := &generator{Rand: rand.New(rand.NewPCG(1, 2)), truth: e.Truth, out: bufio.NewWriterSize(w, 64<<10)}
			g.row(e.columns)
			e.rows(g, rows)
			return g.out.Flush()
		}},
	}
}

type file struct {
	name  string
	mode  os.FileMode
	write func(io.Writer) error
}

func embedded(path string) func(io.Writer) error {
	return func(w io.Writer) error {
		contents, err := files.ReadFile(path)
		if err == nil {
			_, err = w.Write(contents)
		}
		return err
	}
}

// create writes all of the files or none, and replaces nothing.
func create(dir string, list []file) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var made []*os.File
	defer func() {
		for _, f := range made {
			err = errors.Join(err, f.Close())
		}
		for _, f := range made {
			if err != nil {
				_ = os.Remove(f.Name())
			}
		}
	}()
	for _, want := range list {
		path := filepath.Join(dir, want.name)
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, want.mode)
		if errors.Is(err, os.ErrExist) {
			return fmt.Errorf("%s is there already, so nothing was written: name another folder", path)
		}
		if err != nil {
			return err
		}
		made = append(made, f)
	}
	for i, f := range made {
		if err := list[i].write(f); err != nil {
			return err
		}
	}
	return nil
}

// A generator draws random numbers and writes rows. Its writer keeps any error until Flush.
type generator struct {
	*rand.Rand
	truth map[string]float64
	out   *bufio.Writer
}

// row writes text, if there is any, and then numbers to seven digits, as an instrument might.
func (g *generator) row(text string, numbers ...float64) {
	line := append(g.out.AvailableBuffer(), text...)
	for _, x := range numbers {
		if len(line) > 0 {
			line = append(line, ',')
		}
		line = strconv.AppendFloat(line, x, 'g', 7, 64)
	}
	_, _ = g.out.Write(append(line, '\n'))
}
