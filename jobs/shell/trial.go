package shell

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/console"
)

// trialTasks picks one task from each of n equal stretches of the list, since sweeps often run from
// cheap to dear. Its place in the stretch varies, so as not to keep step with an inner loop.
func trialTasks(n, total int) (numbers []int) {
	n = min(n, total)
	for i := range n {
		first, end := i*total/n, (i+1)*total/n
		_, offset := math.Modf(0.5 + float64(i)*math.Phi)
		numbers = append(numbers, 1+first+int(offset*float64(end-first)))
	}
	return numbers
}

// A trial gathers the costs of the tasks that succeed.
type trial struct {
	total     int // tasks in the whole list
	durations []time.Duration
	wall, cpu time.Duration
	memory    uint64
}

func (t *trial) add(o outcome) {
	t.durations = append(t.durations, o.Duration)
	t.wall, t.cpu, t.memory = t.wall+o.Duration, t.cpu+o.Value.CPU, max(t.memory, o.Value.PeakMemory)
}

func (l *launch) reportTrial(rest string) {
	t, say := l.trial, l.console.Say
	if len(t.durations) == 0 {
		say("taskfarm: no task of the trial succeeded, so there is no estimate")
		return
	}
	mean := t.wall / time.Duration(len(t.durations))
	nodes := countNodes(l.cfg.Comm)
	groups := l.farm.Groups(l.cfg.GroupSize)
	hours := mean.Hours() * float64(t.total)
	say("Trial: %d of %s tasks, spread over the list, succeeded", len(t.durations), humanize.Comma(int64(t.total)))
	say("  time    %s a task (from %s to %s), with %.1f cores busy", console.Duration(mean),
		console.Duration(slices.Min(t.durations)), console.Duration(slices.Max(t.durations)), t.cpu.Seconds()/t.wall.Seconds())
	if t.memory > 0 {
		say("  memory  %s at most", humanize.IBytes(t.memory))
	} else {
		say("  memory  too little to measure")
	}
	say("  The whole list needs about %s node-hours at %.3g tasks at once on a node: %s on these ranks.",
		significant(hours*float64(nodes)/float64(groups)), float64(groups)/float64(nodes),
		console.Duration(time.Duration(min(hours/float64(groups), 1e6)*float64(time.Hour))))
	say("To run the rest: %s", rest)
}

// significant writes x with two significant digits, or all of its whole ones.
func significant(x float64) string {
	return strconv.FormatFloat(x, 'f', max(1-int(math.Floor(math.Log10(max(x, 1e-9)))), 0), 64)
}
