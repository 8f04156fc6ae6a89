package dispatch

import (
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Withdraw ends s's running tasks and forgets its waiting ones. They are not
// recorded, so a later launch runs them.
func (d *Dispatcher) Withdraw(s *Submission) { d.do(func() { d.withdraw(s) }) }

func (d *Dispatcher) withdraw(s *Submission) {
	if s.withdrawn {
		return
	}
	s.withdrawn = true
	d.open -= s.open
	if s.open > 0 {
		d.cancelHeld(func(t *Ticket) bool { return t.Submission == s })
	}
}

// Cancel ends these tasks, now or when they are added, and records that.
func (d *Dispatcher) Cancel(ids []rundir.ID) {
	d.wait(func() {
		for _, id := range ids {
			d.cancelled[id] = true
		}
		d.cancelQueued()
		d.cancelHeld(func(t *Ticket) bool { return d.cancelled[t.ID] })
	})
}

func (d *Dispatcher) cancelQueued() {
	for t := range d.scheduler.Queued {
		if t.wanted() && d.cancelled[t.ID] {
			d.cancelWaiting(t)
		}
	}
}

func (d *Dispatcher) cancelWaiting(t *Ticket) {
	t.Started, t.Outcome = d.wallClock(d.now), rundir.Cancelled
	t.detail().Error = rundir.Cancelled.String()
	d.finish(t)
}

func (d *Dispatcher) cancelHeld(chosen func(*Ticket) bool) {
	for group := range d.scheduler.Layout().Groups {
		var ids []rundir.ID
		for t := range d.scheduler.Held(group) {
			if chosen(t) {
				ids = append(ids, t.ID)
			}
		}
		if len(ids) > 0 {
			protocol.Post(d.links.Orders, d.layout().Groups[group][0], protocol.Cancel, protocol.Marshal(ids))
		}
	}
}
