package vector

// An Index says which element of a short vector belongs to each row of a block. Sorted data gives long
// runs of rows whose elements are the same or consecutive, and those move a register at a time.
type Index struct {
	Rows []int32
	Runs []Run // nil when runs would be too short to pay
	Step int32 // within a run: 0 for the same element, 1 for consecutive ones
}

// A Run is Len rows, the first of which has element First.
type Run struct{ First, Len int32 }

// shortestRun is the mean length from which runs beat one row at a time.
const shortestRun = 4

// NewIndex finds the runs in rows, which it keeps.
func NewIndex(rows []int32) Index {
	var follow [2]int
	for i := 1; i < len(rows); i++ {
		if step := uint32(rows[i] - rows[i-1]); step < 2 {
			follow[step]++
		}
	}
	index := Index{Rows: rows}
	if follow[1] > follow[0] {
		index.Step = 1
	}
	count := len(rows) - follow[index.Step]
	if count == 0 || count*shortestRun > len(rows) {
		return index
	}
	index.Runs = make([]Run, 0, count)
	for i, element := range rows {
		if i == 0 || element != rows[i-1]+index.Step {
			index.Runs = append(index.Runs, Run{First: element})
		}
		index.Runs[len(index.Runs)-1].Len++
	}
	return index
}
