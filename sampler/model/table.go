package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
)

// A Table holds the columns that Model.Columns asked for. It is only read.
type Table struct {
	Name    string   // for messages
	Header  []string // every column's name, used or not
	Rows    int
	Numbers map[string][]float64 // NaN where a cell is missing
	Labels  map[string]Factor
	Locate  func(row int) string // such as "homes.csv line 12"; may be nil
}

// A Factor is a column of labels: each row's place in Levels, or −1 where the cell is missing.
type Factor struct {
	Codes  []int32
	Levels []string
}

func (t *Table) locate(row int32) string {
	if t.Locate != nil {
		return t.Locate(int(row))
	}
	return fmt.Sprintf("%s row %d", t.Name, row+1)
}

func (t *Table) has(columns spec.Columns) error {
	for _, name := range columns.Numbers {
		if len(t.Numbers[name]) != t.Rows {
			return fmt.Errorf("%s: column %q was not read as numbers", t.Name, name)
		}
	}
	for _, name := range columns.Labels {
		if len(t.Labels[name].Codes) != t.Rows {
			return fmt.Errorf("%s: column %q was not read as labels", t.Name, name)
		}
	}
	return nil
}

// respelled returns the table with its columns also under the names that the model writes.
func (t *Table) respelled(spelled map[string]string) *Table {
	view := *t
	view.Numbers, view.Labels = map[string][]float64{}, map[string]Factor{}
	maps.Copy(view.Numbers, t.Numbers)
	maps.Copy(view.Labels, t.Labels)
	for column, name := range spelled {
		view.Numbers[name], view.Labels[name] = t.Numbers[column], t.Labels[column]
	}
	return &view
}

// complete returns the rows that have a value in each of the columns, in place. Other rows are an error
// unless they may be dropped, and infinities always are.
func (t *Table) complete(rows []int32, columns spec.Columns, drop bool) ([]int32, error) {
	first, cause := len(rows), ""
	var missing []bool
	note := func(i int, column string, infinite bool) {
		switch {
		case drop && !infinite:
			if missing == nil {
				missing = make([]bool, len(rows))
			}
			missing[i] = true
		case i >= first:
		case infinite:
			first, cause = i, fmt.Sprintf("column %q is infinite; leave such rows out with where", column)
		default:
			first, cause = i, fmt.Sprintf(`column %q has no value; to leave such rows out, put missing = "drop" at the top of the model`, column)
		}
	}
	for _, name := range columns.Numbers {
		values := t.Numbers[name]
		for i, row := range rows {
			if v := values[row]; !finite(v) {
				note(i, name, math.IsInf(v, 0))
			}
		}
	}
	for _, name := range columns.Labels {
		codes := t.Labels[name].Codes
		for i, row := range rows {
			if codes[row] < 0 {
				note(i, name, false)
			}
		}
	}
	if cause != "" {
		return nil, fmt.Errorf("%s: %s", t.locate(rows[first]), cause)
	}
	kept := rows[:0]
	for i, row := range rows {
		if missing == nil || !missing[i] {
			kept = append(kept, row)
		}
	}
	return kept, nil
}

// levels returns the labels that the rows have, in order: by value if they are numbers, else as text.
func (f Factor) levels(rows []int32) []string {
	var labels []string
	seen, values := make([]bool, len(f.Levels)), map[string]float64{}
	for _, row := range rows {
		if code := f.Codes[row]; !seen[code] {
			seen[code], labels = true, append(labels, f.Levels[code])
			if v, err := strconv.ParseFloat(f.Levels[code], 64); err == nil {
				values[f.Levels[code]] = v
			}
		}
	}
	if len(values) < len(labels) {
		clear(values)
	}
	slices.SortFunc(labels, func(a, b string) int { return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(a, b)) })
	return labels
}
