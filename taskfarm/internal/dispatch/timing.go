package dispatch

import (
	"fmt"
	"maps"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
)

// timing gathers the account of dead time. Ranks know how long they were idle;
// only the dispatcher knows for how much of that it had nothing to give them.
type timing struct {
	started     bool
	first, last time.Duration // dispatch and result
	busyRanks   int
	unfed       float64 // rank-seconds without work, so far
	unfedAtLast float64
	steals      int
	inTasks     float64
	active      float64
	blocked     float64
	notes       map[string]any
}

// tick reads the clock for the events that follow.
func (d *Dispatcher) tick() {
	now := d.links.Now()
	if d.started {
		d.unfed += float64(len(d.leaders)-d.busyRanks) * (now - d.now).Seconds()
	}
	d.now = now
}

func (d *Dispatcher) setBusy(members []int, busy bool) {
	l := &d.leaders[members[0]]
	switch {
	case busy && !l.busy:
		d.busyRanks += len(members)
		l.since, l.progress = d.now, 0
	case !busy && l.busy:
		d.busyRanks -= len(members)
	}
	l.busy = busy
	if busy && !d.started {
		d.started, d.first, d.last = true, d.now, d.now
	}
}

func (d *Dispatcher) noteResult() {
	d.tick()
	d.last, d.unfedAtLast = d.now, d.unfed
}

func (d *Dispatcher) onAccount(a protocol.Account) {
	d.accounts++
	d.inTasks += a.InTasks.Seconds()
	d.active += a.Active.Seconds()
	d.blocked += a.Blocked.Seconds()
}

// Note adds a key to timing.json.
func (d *Dispatcher) Note(key string, value any) {
	d.wait(func() {
		if d.notes == nil {
			d.notes = map[string]any{}
		}
		d.notes[key] = value
	})
}

// Timing says where a launch's time went. The fractions are of the time of all
// ranks from the first dispatch to the last result.
type Timing struct {
	Elapsed, StartUp     time.Duration
	Tasks, Resumed       int // ended in this launch, and in earlier ones
	Failed               int // of both
	Ranks, Groups        int
	Steals               int
	DeadTime             float64 // not in a task: the sum of the next three
	WaitForTask          float64
	OutOfWork            float64
	Other                float64
	BlockedInCollectives float64 // inside tasks
}

func (d *Dispatcher) summarize() *Timing {
	t := &Timing{
		Elapsed: d.last - d.first, StartUp: d.links.Origin.Add(d.first).Sub(d.Launched),
		Tasks:   d.tally.Ended() - d.tally.Resumed,
		Resumed: d.tally.Resumed, Failed: d.tally.Failed,
		Ranks: len(d.leaders), Groups: len(d.links.Layout(d.GroupSize).Groups), Steals: d.steals,
	}
	if wall := float64(t.Ranks) * t.Elapsed.Seconds(); wall > 0 {
		t.DeadTime = max(1-d.inTasks/wall, 0)
		idle := min(max(1-d.active/wall, 0), t.DeadTime)
		t.OutOfWork = min(d.unfedAtLast/wall, idle)
		t.WaitForTask, t.Other = idle-t.OutOfWork, t.DeadTime-idle
		t.BlockedInCollectives = d.blocked / wall
	}
	return t
}

func (t *Timing) withNotes(notes map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, notes)
	maps.Copy(all, map[string]any{
		"elapsed": t.Elapsed.Seconds(), "start_up": t.StartUp.Seconds(),
		"tasks": t.Tasks, "resumed": t.Resumed, "failed": t.Failed,
		"ranks": t.Ranks, "groups": t.Groups, "steals": t.Steals,
		"dead_time_fraction": t.DeadTime, "wait_for_task_fraction": t.WaitForTask,
		"out_of_work_fraction": t.OutOfWork, "other_fraction": t.Other,
		"blocked_in_collectives_fraction": t.BlockedInCollectives,
	})
	return all
}

func (t *Timing) String() string {
	return fmt.Sprintf("%s in %.3f s on %s, %s; start-up %.3f s\n"+
		"dead time %.1f%%: waiting for a task %.1f%%, out of work %.1f%%, other %.1f%%; blocked in collectives %.1f%%",
		count(t.Tasks, "task"), t.Elapsed.Seconds(), count(t.Ranks, "rank"), count(t.Steals, "steal"), t.StartUp.Seconds(),
		100*t.DeadTime, 100*t.WaitForTask, 100*t.OutOfWork, 100*t.Other, 100*t.BlockedInCollectives)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
