package table

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// An array is one column of a format that stores columns apart.
type array struct {
	name   string
	length int
	isText bool
	// each calls yield for every value until it returns false.
	each func(yield func(value) bool) error
}

// A columnarFile is Parquet or .npz.
type columnarFile []array

func (f columnarFile) columns() []string {
	names := make([]string, len(f))
	for i, a := range f {
		names[i] = tidy(a.name)
	}
	return names
}

func (f columnarFile) holdsText(column int) bool { return f[column].isText }

func (f columnarFile) load(wanted []*column) (*Data, error) {
	first := f[0]
	if len(wanted) > 0 {
		first = f[wanted[0].index]
	}
	for _, c := range wanted {
		if err := sameLength(first, f[c.index]); err != nil {
			return nil, err
		}
	}
	faults := make([]error, len(wanted))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range wanted {
		workers.Go(func() error {
			faults[i] = f[c.index].fill(c)
			return nil
		})
	}
	_ = workers.Wait() // faults holds the errors, in an order that does not depend on timing
	for _, err := range faults {
		if err != nil {
			return nil, err
		}
	}
	return &Data{Rows: first.length, unit: "row"}, nil
}

func sameLength(a, b array) error {
	if a.length != b.length {
		return fmt.Errorf("%q has %d values but %q has %d", a.name, a.length, b.name, b.length)
	}
	return nil
}

// read is each, held to the length that the file promised.
func (a array) read(yield func(value) bool) error {
	rows, stopped := 0, false
	err := guard(func() error {
		return a.each(func(v value) bool {
			rows++
			stopped = rows <= a.length && !yield(v)
			return rows <= a.length && !stopped
		})
	})
	if err == nil && !stopped && rows != a.length {
		err = fmt.Errorf("the file is damaged: it promises %d values", a.length)
	}
	if err != nil {
		return fmt.Errorf("column %q: %w", a.name, err)
	}
	return nil
}

func (a array) fill(c *column) error {
	room := min(a.length, 1<<27) // a damaged length must not take all the memory
	if c.labeled {
		c.codes = make([]int32, 0, room)
	} else {
		c.numbers = make([]float64, 0, room)
	}
	var cause error
	err := a.read(func(v value) bool {
		if cause = c.add(v); cause != nil && c.faults != nil && !c.labeled {
			c.faults[len(c.numbers)] = &fault{"row", len(c.numbers) + 1, a.name, cause}
			cause = c.add(value{})
		}
		return cause == nil
	})
	if cause != nil {
		return &fault{"row", len(c.numbers) + len(c.codes) + 1, a.name, cause}
	}
	return err
}

func (c *column) add(v value) (err error) {
	switch {
	case c.labeled:
		code, err := c.levels.code([]byte(v.String()))
		if err == nil {
			c.codes = append(c.codes, code)
		}
		return err
	case v.kind == text:
		v.number, err = notation{point: '.'}.parse([]byte(v.text))
	case v.kind == missing || math.IsNaN(v.number):
		v.number = math.NaN() // always the same bits, for the digest
	case math.IsInf(v.number, 0):
		err = errors.New("the number is infinite")
	}
	if err == nil {
		c.numbers = append(c.numbers, v.number)
	}
	return err
}

func (f columnarFile) rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var err error
		var nexts []func() (value, bool)
		for _, a := range f {
			err = errors.Join(err, sameLength(f[0], a))
			next, stop := iter.Pull(func(yield func(value) bool) { err = errors.Join(err, a.read(yield)) })
			defer stop()
			nexts = append(nexts, next)
		}
		for line := 1; err == nil; line++ {
			row := Row{make([]string, len(f)), line}
			for j, next := range nexts {
				v, _ := next()
				row.Cells[j] = v.String()
			}
			if err == nil && (line > f[0].length || !yield(row, nil)) {
				return
			}
		}
		yield(Row{}, err)
	}
}
