package dispatch

import (
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// withdraw ends the submissions' running tasks and forgets their waiting ones.
// They are not recorded, so a later launch runs them.
func (d *Dispatcher) withdraw(submissions ...*Submission) {
	unfinished := map[*Submission]bool{}
	for _, s := range submissions {
		if !s.withdrawn && s.open > 0 {
			d.open -= s.open
			unfinished[s] = true
		}
		s.withdrawn = true
	}
	if len(unfinished) > 0 {
		d.cancelHeld(func(of *Submission, _ rundir.ID) bool { return unfinished[of] })
	}
}

// Cancel ends these tasks, now or when they are added, and records that.
func (d *Dispatcher) Cancel(ids []rundir.ID) {
	d.wait(func() {
		for _, id := range ids {
			d.cancelled[id] = true
		}
		d.cancelQueued()
		d.cancelHeld(func(_ *Submission, id rundir.ID) bool { return d.cancelled[id] })
	})
}

func (d *Dispatcher) cancelQueued() {
	d.scheduler.Remove(func(a attempt, i int) bool {
		chosen := d.cancelled[a.IDs[i]]
		if chosen {
			d.skip(a.Bundle, i, rundir.Cancelled, rundir.Cancelled.String())
		}
		return chosen
	})
}

func (d *Dispatcher) cancelHeld(chosen func(*Submission, rundir.ID) bool) {
	for group := range d.scheduler.Layout().Groups {
		var ids []rundir.ID
		for tasks := range d.scheduler.Held(group) {
			for _, id := range tasks.Of.IDs[tasks.From:tasks.To] {
				if chosen(tasks.Of.Submission, id) {
					ids = append(ids, id)
				}
			}
		}
		if len(ids) > 0 {
			protocol.Post(d.links.Orders, d.layout().Groups[group][0], protocol.Cancel, protocol.Marshal(ids))
		}
	}
}
