package dispatch

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

const (
	tallyEvery   = 500 * time.Millisecond
	tallyRunning = 1024 // running tasks listed in the folder
)

// books are what the dispatcher writes down. Nothing reaches the journal before
// the first task is accepted, so a refused resume leaves the folder as it was.
type books struct {
	begun, broken bool
	dependencies  map[string]string
	unwritten     []rundir.Record
	tally         rundir.Tally
	expected      int
	start         rundir.Start
	finished      rundir.Finish
}

func newBooks() books { return books{dependencies: map[string]string{}} }

func (d *Dispatcher) journals(s *Submission) bool { return d.Folder != nil && s.Version != nil }

func (d *Dispatcher) note(r rundir.Record) {
	switch {
	case d.Folder == nil || d.broken:
	case d.begun:
		d.Folder.Append(r)
	default:
		d.unwritten = append(d.unwritten, r)
	}
}

func (d *Dispatcher) begin() {
	if d.begun {
		return
	}
	if d.begun = true; d.Folder != nil {
		d.Folder.DropTiming()
	}
	d.note(&rundir.Launch{Time: d.Launched, Args: os.Args, Hosts: d.links.Hosts, GroupSize: d.GroupSize, JobID: os.Getenv("SLURM_JOB_ID")})
	for _, r := range d.unwritten {
		d.note(r)
	}
}

// flush reports whether everything noted is in the folder, and stops the run if not.
func (d *Dispatcher) flush() bool {
	if d.Folder != nil && !d.broken {
		d.check(d.Folder.Flush())
	}
	return !d.broken
}

func (d *Dispatcher) check(err error) {
	if err != nil && !d.broken {
		d.broken = true
		d.cutShort.Store(true)
		d.halt(&protocol.Stopped{Reason: fmt.Sprintf("cannot write to the run folder: %v. What was recorded is safe: make room, then resume", err)})
	}
}

func (d *Dispatcher) noteOrder(order schedule.Order[attempt]) {
	now := d.links.Origin.Add(d.now)
	if order.StolenFrom != schedule.AnyGroup {
		d.steals++
		d.note(&rundir.Steal{Time: now, From: order.StolenFrom, To: order.Group, Count: order.Tasks})
	}
	for _, tasks := range order.Spans {
		for i := tasks.From; i < tasks.To && d.journals(tasks.Of.Submission); i++ {
			d.start = rundir.Start{ID: tasks.Of.IDs[i], Index: tasks.Of.First + i, Group: order.Group, Time: now}
			d.note(&d.start)
		}
	}
}

func (d *Dispatcher) noteFinish(e *Ended) {
	d.finished = rundir.Finish{
		ID: e.ID(), Function: e.Bundle.Submission.Terms.Function, Index: e.Index(), Outcome: e.Outcome,
		Attempts: int(e.Attempts), Group: int(e.Group), Rank: int(e.Rank), Host: d.Host(e),
		Started: time.Unix(0, e.Started), Duration: e.Took, Value: e.Value,
	}
	if x := e.Detail; x != nil {
		d.finished.Error, d.finished.Output, d.finished.ErrorOutput = x.Error, x.Output, x.ErrorOutput
	}
	d.note(&d.finished)
	d.finished.Value = nil
}

// Expect says how many tasks the launch will have in all.
func (d *Dispatcher) Expect(total int) { d.do(func() { d.expected = total }) }

// Running returns the tasks in progress, oldest first.
func (d *Dispatcher) Running() (running []rundir.Running) {
	d.wait(func() { running = d.running(len(d.leaders)) })
	return running
}

func (d *Dispatcher) running(atMost int) (running []rundir.Running) {
	for group := 0; group < d.scheduler.Layout().Groups && len(running) < atMost; group++ {
		if tasks, ok := d.scheduler.Oldest(group); ok {
			l := &d.leaders[d.layout().Groups[group][0]]
			running = append(running, rundir.Running{
				ID: tasks.Of.IDs[tasks.From], Function: tasks.Of.Submission.Terms.Function, Index: tasks.Of.First + tasks.From, Group: group,
				Since: d.links.Origin.Add(l.since), Progress: l.progress,
			})
		}
	}
	slices.SortStableFunc(running, func(a, b rundir.Running) int { return cmp.Compare(a.Since.UnixNano(), b.Since.UnixNano()) })
	return running
}

func (d *Dispatcher) saveTally() {
	if d.Folder == nil || !d.begun || d.broken {
		return
	}
	tally := d.tally
	tally.Time, tally.Total = time.Now(), max(tally.Total, d.expected)
	tally.Busy, tally.Running = d.scheduler.Busy(), d.running(tallyRunning)
	d.check(d.Folder.SaveTally(tally))
}
