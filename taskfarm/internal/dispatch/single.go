package dispatch

import "context"

// Single adds a ticket that is a submission by itself, and calls done when the
// ticket has ended, or with the reason why it will not. done must not block,
// and only its first call counts.
func (d *Dispatcher) Single(ctx context.Context, t *Ticket, done func(error)) {
	if ctx.Err() != nil || d.Cause() != nil {
		done(d.Interruption(ctx))
		return
	}
	s := t.Submission
	s.single = true
	unwatchRun := context.AfterFunc(d.over, func() { done(d.CutShort()) })
	unwatch := context.AfterFunc(ctx, func() {
		if d.Cause() == nil { // or else the run is stopping, and the result may still come
			d.Withdraw(s)
			unwatchRun()
			done(context.Cause(ctx))
		}
	})
	s.Deliver = func(_ []*Ticket, err error) {
		unwatch()
		unwatchRun()
		done(err)
	}
	d.Add(s, []*Ticket{t})
}
