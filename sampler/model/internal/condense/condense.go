// Package condense replaces many rows by few that give the same sums, to rounding. Rows come in groups,
// within which the model sees no difference between them except in the columns given here.
package condense

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A Condenser takes rows a few at a time.
type Condenser interface {
	// Add takes one slice for each column, and each row's group. Groups are numbered from 0 in the order
	// in which they first come.
	Add(columns [][]float64, groups []int32)
	// Rows returns the new rows in the same form.
	Rows() (columns [][]float64, groups []int32)
}

// Sums returns a condenser that keeps Σ column·f(group) for every f: it adds up each group's rows.
func Sums(columns int) Condenser { return &sums{columns: make([][]float64, columns)} }

type sums struct {
	columns [][]float64
	groups  []int32
}

func (s *sums) Add(columns [][]float64, groups []int32) {
	for i, group := range groups {
		if int(group) == len(s.groups) {
			s.groups = append(s.groups, group)
			for j := range s.columns {
				s.columns[j] = append(s.columns[j], 0)
			}
		}
		for j, column := range columns {
			s.columns[j][group] += column[i]
		}
	}
}

func (s *sums) Rows() ([][]float64, []int32) { return s.columns, s.groups }

// Squares returns a condenser that keeps Σ (Σⱼ columnⱼ·fⱼ)², where fⱼ may depend on the group for the
// first few columns, the local ones, and is the same for all rows otherwise.
//
// It is a QR factorisation, so it loses no digits to large offsets or near-collinear columns as sums of
// products would. Each group keeps one row for each local column. Rotating a row into those leaves it
// zero in the local columns, and what is left of all groups' rows goes into one shared triangle.
func Squares(columns, local int) Condenser {
	shared := columns - local
	return &squares{width: columns, local: local, shared: make([]float64, shared*shared), rest: make([][]float64, shared)}
}

type squares struct {
	width, local int
	own          []float64   // for each group, local rows of width values
	shared       []float64   // a triangle over the other columns
	rest         [][]float64 // those columns of the rows on their way into it
}

func (s *squares) Add(columns [][]float64, groups []int32) {
	for j := range s.rest {
		s.rest[j] = append(s.rest[j][:0], columns[s.local+j]...)
	}
	size, row := s.local*s.width, make([]float64, s.width)
	for i := 0; s.local > 0 && i < len(groups); i++ {
		start := int(groups[i]) * size
		if start == len(s.own) {
			s.own = append(s.own, make([]float64, size)...)
		}
		for j, column := range columns {
			row[j] = column[i]
		}
		for j := range s.local {
			rotate(s.own[start+j*s.width:][j:s.width], row[j:])
		}
		for j, rest := range s.rest {
			rest[i] = row[s.local+j]
		}
	}
	s.reflect()
}

// rotate turns two rows so that the second starts with 0.
func rotate(keep, row []float64) {
	if row[0] == 0 {
		return
	}
	length := math.Hypot(keep[0], row[0])
	cos, sin := keep[0]/length, row[0]/length
	for k, v := range row {
		keep[k], row[k] = cos*keep[k]+sin*v, cos*v-sin*keep[k]
	}
}

// reflect folds the waiting rows into the shared triangle, by one Householder reflection a column.
func (s *squares) reflect() {
	for j, column := range s.rest {
		top, below := s.shared[j*len(s.rest):], floats.Dot(column, column)
		if below == 0 {
			continue
		}
		length := math.Copysign(math.Sqrt(top[j]*top[j]+below), top[j])
		head := top[j] + length
		for k := j + 1; k < len(s.rest); k++ {
			amount := (head*top[k] + floats.Dot(column, s.rest[k])) / length / head
			top[k] -= amount * head
			floats.AddScaled(s.rest[k], -amount, column)
		}
		top[j] = -length
	}
}

// Rows puts the shared rows in group 0: being zero in the local columns, they may have any.
func (s *squares) Rows() (columns [][]float64, groups []int32) {
	columns = make([][]float64, s.width)
	emit := func(group int, row []float64) {
		groups = append(groups, int32(group))
		for j, v := range row {
			columns[j] = append(columns[j], v)
		}
	}
	row := make([]float64, s.width)
	for i := range s.rest {
		copy(row[s.local:], s.shared[i*len(s.rest):])
		emit(0, row)
	}
	for i := range len(s.own) / s.width {
		emit(i/s.local, s.own[i*s.width:][:s.width])
	}
	return columns, groups
}
