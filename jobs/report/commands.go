package report

import (
	"slices"

	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// commands is what only the folder of `taskfarm run` knows. It is empty for any other.
type commands struct {
	total     int
	byID      map[rundir.ID]command
	memory    []float64 // bytes, rising
	cpu, wall float64   // seconds, over tasks that ran
}

type command struct {
	number          int
	line, lastWords string
	memory          uint64
}

// named returns the tasks whose commands the page may show, besides the failed ones.
func (r *run) named() map[rundir.ID]bool {
	byID := map[rundir.ID]bool{}
	for _, s := range r.longest() {
		byID[s.id] = true
	}
	for _, s := range r.spans[:min(len(r.spans), maxBoxes)] {
		byID[s.id] = true
	}
	return byID
}

// readCommands takes a nil folder for a run that has no commands.
func (r *run) readCommands(folder *shell.Folder) (*commands, error) {
	c := &commands{byID: map[rundir.ID]command{}}
	if folder == nil {
		return c, nil
	}
	named := r.named()
	for t, err := range folder.Tasks() {
		if err != nil {
			return nil, err
		}
		c.total++
		if named[t.ID] || t.State.IsFailure() {
			c.byID[t.ID] = command{t.Number, clip(t.Command, 160), t.LastWords, t.PeakMemory}
		}
		if t.Ran() {
			c.cpu, c.wall = c.cpu+t.CPU.Seconds(), c.wall+t.Duration.Seconds()
		}
		if t.PeakMemory > 0 {
			c.memory = append(c.memory, float64(t.PeakMemory))
		}
	}
	slices.Sort(c.memory)
	return c, nil
}
