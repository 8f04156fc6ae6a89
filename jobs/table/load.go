package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Request names the columns to load. A column may be in both lists.
type Request struct {
	Numbers, Labels []string
	// Lenient loads a cell that is not a number as NaN, and notes it in Data.Faults.
	Lenient bool
}

// Data holds loaded columns under the names they were asked for by.
type Data struct {
	Rows    int
	Numbers map[string][]float64 // NaN where missing
	Labels  map[string]Factor
	Digest  string        // of the loaded names and values, so the same in every format
	Faults  map[int]error // by row: the first bad cell, if the request was lenient

	file, unit string
	places     []place
}

// Factor is a column of labels.
type Factor struct {
	Codes  []int32  // positions in Levels; -1 where missing
	Levels []string // in order of value if all are numbers, and otherwise of text
}

// A place says where a row is in the file. Rows up to the next place follow it line by line.
type place struct{ row, line int }

// Locate says where a row, counted from 0, is: "homes.csv line 14".
func (d *Data) Locate(row int) string {
	p := place{0, 1}
	if i := sort.Search(len(d.places), func(i int) bool { return d.places[i].row > row }); i > 0 {
		p = d.places[i-1]
	}
	return fmt.Sprintf("%s %s %d", d.file, d.unit, p.line+row-p.row)
}

// A column is a wanted column while it is being loaded.
type column struct {
	name    string
	index   int
	labeled bool
	numbers []float64
	codes   []int32
	levels  dictionary
	faults  map[int]error // by row; nil unless they are tolerated
}

// Load reads the wanted columns, on all cores. Other columns may hold anything.
func (f *File) Load(request Request) (*Data, error) {
	wanted, err := f.resolve(request)
	if err != nil {
		return nil, err
	}
	data, err := f.format.load(wanted)
	if err == nil && data.Rows == 0 {
		err = errors.New("there are no rows below the header")
	}
	if err != nil {
		return nil, f.blame(err)
	}
	data.file, data.Numbers, data.Labels = f.name, map[string][]float64{}, map[string]Factor{}
	data.Faults = map[int]error{}
	digest := xxh3.New()
	_, _ = fmt.Fprintln(digest, data.Rows)
	for _, c := range wanted {
		for row, err := range c.faults {
			data.Faults[row] = cmp.Or(data.Faults[row], f.blame(err))
		}
		if c.labeled {
			data.Labels[c.name] = c.levels.factor(c.codes)
			if err := data.refuseLookalikes(c.name); err != nil {
				return nil, err
			}
		} else {
			data.Numbers[c.name] = slices.Clip(c.numbers)
		}
		_, _ = fmt.Fprintf(digest, "%q %q\n", c.name, data.Labels[c.name].Levels)
		_, _ = digest.Write(memory(c.numbers))
		_, _ = digest.Write(memory(c.codes))
	}
	data.Digest = fmt.Sprintf("%x", digest.Sum128().Bytes())
	return data, nil
}

// HoldsText reports whether there is such a column, and it starts with mostly text.
func (f *File) HoldsText(name string) bool {
	index, err := f.Find(name)
	return err == nil && f.format.holdsText(index)
}

// resolve lists the wanted columns, each once, in an order that depends on neither the file's nor the request's.
func (f *File) resolve(request Request) ([]*column, error) {
	var wanted []*column
	for list, names := range [][]string{request.Numbers, request.Labels} {
		for _, name := range names {
			index, err := f.Find(name)
			if err != nil {
				return nil, err
			}
			c := &column{name: name, index: index, labeled: list == 1}
			if request.Lenient {
				c.faults = map[int]error{}
			}
			wanted = append(wanted, c)
		}
	}
	order := func(a, b *column) int {
		return cmp.Or(strings.Compare(a.name, b.name), count(a.labeled)-count(b.labeled))
	}
	slices.SortFunc(wanted, order)
	return slices.CompactFunc(wanted, func(a, b *column) bool { return order(a, b) == 0 }), nil
}

func memory[T float64 | int32](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
