package source

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Array is a set of indices in the syntax of sbatch --array, such as 1,5-99:2%4.
type Array struct {
	Limit   int // tasks at once; 0 for any number
	indices []int32
	step    int
}

var arrayRange = regexp.MustCompile(`^([0-9]+)(?:-([0-9]+)(?::([0-9]+))?)?$`)

// ParseArray reads an array. As in SLURM, the indices are sorted and each counts once.
func ParseArray(spec string) (Array, error) {
	bad := func(why string) (Array, error) { return Array{}, fmt.Errorf("--array %s: %s", spec, why) }
	a := Array{step: 1}
	ranges, limit, limited := strings.Cut(spec, "%")
	if limited {
		var err error
		if a.Limit, err = strconv.Atoi(limit); err != nil || a.Limit < 0 {
			return bad("the number of tasks at once must follow %")
		}
	}
	for part := range strings.SplitSeq(strings.Trim(ranges, "[]"), ",") {
		m := arrayRange.FindStringSubmatch(strings.TrimSpace(part))
		if m == nil {
			return bad(fmt.Sprintf("%q is not an index, or a range like 1-99 or 1-99:2", part))
		}
		first := number(m[1], 0)
		last, step := number(m[2], first), number(m[3], 1)
		switch {
		case first < 0 || last < 0 || step < 0:
			return bad("the largest index is 2147483647")
		case last < first || step == 0:
			return bad(part + " does not count upwards")
		case len(a.indices)+(last-first)/step >= MaxTasks:
			return bad(ErrTooMany.Error())
		}
		for i := first; i <= last; i += step {
			a.indices = append(a.indices, int32(i))
		}
		if part == ranges {
			a.step = step
		}
	}
	slices.Sort(a.indices)
	a.indices = slices.Compact(a.indices)
	return a, nil
}

// number reads digits, and gives -1 if they overflow.
func number(digits string, absent int) int {
	if digits == "" {
		return absent
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return -1
	}
	return int(n)
}

// Has reports whether i is among the indices.
func (a Array) Has(i int) bool {
	_, found := slices.BinarySearch(a.indices, int32(i))
	return found
}

// Last returns the largest index.
func (a Array) Last() int { return int(a.indices[len(a.indices)-1]) }

// Environ returns the variables that SLURM sets alike in all of an array's tasks.
func (a Array) Environ() []string {
	return []string{
		fmt.Sprint("SLURM_ARRAY_TASK_COUNT=", len(a.indices)), fmt.Sprint("SLURM_ARRAY_TASK_STEP=", a.step),
		fmt.Sprint("SLURM_ARRAY_TASK_MIN=", a.indices[0]), fmt.Sprint("SLURM_ARRAY_TASK_MAX=", a.Last()),
	}
}

// Source gives each index.
func (a Array) Source() Source {
	return Source{Names: []string{"index"}, known: len(a.indices), Rows: func(yield func(Row, error) bool) {
		row := Row{Values: []string{""}}
		for _, i := range a.indices {
			if row.Values[0] = strconv.Itoa(int(i)); !yield(row, nil) {
				return
			}
		}
	}}
}
