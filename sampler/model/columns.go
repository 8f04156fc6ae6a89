package model

import (
	"math"
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/spec"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/syntax"
)

// A set is what a parameter has one element for: the levels of a column, or some columns.
type set struct {
	axis    graph.Axis
	labels  []string
	by      string              // the column; "" for a set of columns
	first   string              // a parameter that has this set, for messages
	indexes map[string]graph.ID // for each column of labels, each row's element
}

// setOf returns a parameter's set, or nil for a scalar. Parameters over the same things share one.
func (b *builder) setOf(p *spec.Parameter) *set {
	labels := b.usage.Matched[p.Name]
	if p.By == "" && labels == nil {
		return nil
	}
	for _, s := range b.sets {
		if s.by == p.By && (p.By != "" || slices.Equal(s.labels, labels)) {
			return s
		}
	}
	if p.By != "" {
		labels = b.table.Labels[p.By].levels(b.rows)
	}
	s := &set{b.g.NewAxis(len(labels)), labels, p.By, p.Name, map[string]graph.ID{}}
	b.sets[s.axis] = s
	return s
}

func (b *builder) source(s graph.Source) graph.ID {
	b.sources = append(b.sources, s)
	return b.g.Leaf(graph.Column, graph.Rows, len(b.sources)-1)
}

func (b *builder) column(name string) graph.ID {
	if _, ok := b.columns[name]; !ok {
		values := b.table.Numbers[name]
		b.columns[name] = b.source(func(dst []float64, rows []int32) {
			for i, row := range rows {
				dst[i] = values[row]
			}
		})
	}
	return b.columns[name]
}

// recoded returns a column of labels with a number for each label.
func (b *builder) recoded(column string, number func(label string) float64) graph.ID {
	f := b.table.Labels[column]
	numbers := make([]float64, len(f.Levels))
	for code, label := range f.Levels {
		numbers[code] = number(label)
	}
	return b.source(func(dst []float64, rows []int32) {
		for i, row := range rows {
			dst[i] = numbers[f.Codes[row]]
		}
	})
}

func (b *builder) compareText(at *spec.Entry, column, label string, equal bool) graph.ID {
	if levels := b.table.Labels[column].Levels; !slices.Contains(levels, label) {
		fail(at, "column %q of %s is never %q%s", column, b.table.Name, label, spec.Suggest(label, levels))
	}
	return b.recoded(column, func(other string) float64 {
		if (other == label) == equal {
			return 1
		}
		return 0
	})
}

// elementOf returns the element of a set that each row names in a column.
func (b *builder) elementOf(at *spec.Entry, s *set, column string) graph.ID {
	if index, ok := s.indexes[column]; ok {
		return index
	}
	place := make(map[string]float64, len(s.labels))
	for i, label := range s.labels {
		place[label] = float64(i + 1)
	}
	index := b.recoded(column, func(label string) float64 { return place[label] - 1 })
	if f := b.table.Labels[column]; column != s.by {
		b.scan(index, func(row int32, element float64) bool {
			if element < 0 {
				fail(at, "%s has no element %q, which column %q holds at %s", s.first, f.Levels[f.Codes[row]], column, b.table.locate(row))
			}
			return true
		})
	}
	s.indexes[column], b.indexes[index] = index, s.axis
	return index
}

// inScope returns a column as it is or, in the prior of a parameter with levels, once for each level.
func (b *builder) inScope(s scope, id graph.ID, column string) graph.ID {
	if s.levels == nil {
		return id
	}
	values := slices.Repeat([]float64{math.NaN()}, len(s.levels.labels))
	index := b.elementOf(s.at, s.levels, s.levels.by)
	b.values.Batches(b.rows, func(_ int, rows []int32) bool {
		elements := b.values.Value(index)
		for i, v := range b.values.Value(id) {
			level := int(elements[i])
			if !math.IsNaN(values[level]) && values[level] != v {
				fail(s.at, "column %q must be the same throughout each %s to be used in this prior, but it changes within %s at %s",
					column, s.levels.by, s.levels.labels[level], b.table.locate(rows[i]))
			}
			values[level] = v
		}
		return true
	})
	return b.g.Table(s.levels.axis, values)
}

// index builds z[county] or z["Aitkin"].
func (b *builder) index(s scope, e *syntax.Expr) graph.ID {
	v, inside := b.name(s, e.Name), e.Args[0]
	over := b.sets[b.g.AxisOf(v)]
	switch {
	case over == nil:
		fail(s.at, "in %s, %s has no levels; a parameter gets them from by = %q", e.Source, e.Name, inside.Name)
	case inside.Kind == syntax.Text && !slices.Contains(over.labels, inside.Name):
		fail(s.at, "%s has no element %q%s", e.Name, inside.Name, spec.Suggest(inside.Name, over.labels))
	case inside.Kind == syntax.Text:
		return b.g.Element(v, slices.Index(over.labels, inside.Name))
	}
	return b.g.Gather(v, b.inScope(s, b.elementOf(s.at, over, inside.Name), inside.Name))
}

// dot builds the sum of each element times its column.
func (b *builder) dot(s scope, e *syntax.Expr) graph.ID {
	v := b.build(s, e.Args[0])
	over := b.sets[b.g.AxisOf(v)]
	if over == nil || over.by != "" {
		fail(s.at, "%s needs a parameter that has columns = [...], but is given %s", e.Source, b.describe(b.g.AxisOf(v)))
	}
	sum := b.g.Const(0)
	for i, name := range over.labels {
		sum = b.g.Add(sum, b.g.Mul(b.g.Element(v, i), b.inScope(s, b.column(name), name)))
	}
	return sum
}
