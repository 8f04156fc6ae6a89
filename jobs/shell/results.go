package shell

import (
	"fmt"
	"io"
	"slices"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/result"
	"github.com/taskfarm-hpc/farm/jobs/table"
)

const maxColumns = 10_000

// ownColumns follow the inputs and outputs, as ownCells fills them.
var ownColumns = []string{"status", "exit", "signal", "seconds", "cpu_seconds", "peak_memory", "host", "attempts", "error", "command"}

func ownCells(cells []any, t Task) {
	cells[0], cells[9] = string(t.State), t.Command
	if t.Error != "" {
		cells[8] = t.Error
	}
	if !t.Ran() {
		return
	}
	if t.Signal == 0 {
		cells[1] = t.Exit
	} else {
		cells[2] = int(t.Signal)
	}
	cells[3], cells[4] = float64(t.Duration.Microseconds())/1e6, float64(t.CPU.Microseconds())/1e6
	if t.PeakMemory > 0 {
		cells[5] = t.PeakMemory
	}
	cells[6], cells[7] = t.Host, t.Attempts
}

// columns numbers names in the order in which they are first seen.
type columns struct {
	names []string
	index map[string]int
}

func (c *columns) add(name string) {
	if _, ok := c.index[name]; !ok {
		c.index[name], c.names = len(c.names), append(c.names, name)
	}
}

// WriteResults writes one row for each task, in the list's order, in one of [table.Formats].
func (f *Folder) WriteResults(w io.Writer, format string) error {
	inputs, outputs, err := f.columns()
	if err != nil {
		return err
	}
	users := slices.Concat(inputs.names, outputs.names)
	names := slices.Concat([]string{"task"}, users, ownColumns)
	for i, name := range names {
		if (i == 0 || i > len(users)) && slices.Contains(users, name) {
			names[i] = "taskfarm_" + name // the user's column keeps its name
		}
	}
	return table.Write(w, format, names, func(yield func([]any, error) bool) {
		row := make([]any, len(names))
		for t, err := range f.Tasks() {
			if err != nil {
				yield(nil, err)
				return
			}
			clear(row)
			row[0] = t.Number
			for i, name := range t.Names {
				if at, ok := inputs.index[name]; ok { // not if the task was added a moment ago
					row[1+at] = table.Typed(t.Inputs[i])
				}
			}
			fields, err := result.Parse(t.Result)
			for _, field := range fields {
				row[1+len(inputs.names)+outputs.index[field.Name]] = field.Value
			}
			if ownCells(row[1+len(users):], t); !yield(row, err) {
				return
			}
		}
	})
}

func (f *Folder) columns() (inputs, outputs columns, err error) {
	inputs.index, outputs.index = map[string]int{}, map[string]int{}
	for t, err := range f.Tasks() {
		if err != nil {
			return inputs, outputs, err
		}
		for _, name := range t.Names {
			inputs.add(name)
		}
		fields, _ := result.Parse(t.Result) // reported when the row is written
		for _, field := range fields {
			outputs.add(field.Name)
		}
		if len(outputs.names) > maxColumns {
			return inputs, outputs, fmt.Errorf("by task %d the results have over %d different names, too many for columns", t.Number, maxColumns)
		}
	}
	return inputs, outputs, nil
}
