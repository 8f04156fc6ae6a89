package dispatch

import (
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

func (d *Dispatcher) onReport(from int, report []byte) {
	l, layout := &d.leaders[from], d.layout()
	group := layout.GroupOf[from]
	var result protocol.Result
	for r := (wire.Reader{Data: report}); r.More(); {
		tasks, _ := d.scheduler.Oldest(group)
		n, took, whole := 0, time.Duration(0), true
		for ; n < tasks.Len() && r.More(); n++ {
			if result.Read(&r); result.InBlob {
				result.Value, l.blobs[0], l.blobs = l.blobs[0], nil, l.blobs[1:]
			}
			if result.Status == protocol.Done {
				result.Rank = from
			}
			took, whole = took+max(result.Took, 1), whole && result.Status != protocol.Interrupted
			d.onResult(tasks.Of, tasks.From+n, group, &result)
		}
		if !whole {
			took = 0
		}
		d.scheduler.Finished(group, n, took)
	}
	l.since, l.progress = min(result.Started+result.Took, d.now), 0
	d.noteResult()
	d.setBusy(layout.Groups[group], d.holds(group))
}

func (d *Dispatcher) onReturned(from, n int) {
	if d.scheduler.Layout().Groups == 0 {
		return // a stop, before any task
	}
	layout := d.layout()
	group := layout.GroupOf[from]
	// At a stop every rank answers, whether or not it leads.
	if layout.Groups[group][0] == from && group < d.scheduler.Layout().Groups {
		d.scheduler.Returned(group, n)
		d.setBusy(layout.Groups[group], d.holds(group))
		if len(d.cancelled) > 0 {
			d.cancelQueued()
		}
	}
}

func (d *Dispatcher) holds(group int) bool {
	_, ok := d.scheduler.Oldest(group)
	return ok
}

func (d *Dispatcher) onResult(a attempt, i, group int, r *protocol.Result) {
	e := Ended{
		Bundle: a.Bundle, At: i, Value: r.Value, Started: d.wallClock(r.Started), Took: r.Took,
		Attempts: int32(a.number), Group: int32(group), Rank: int32(r.Rank),
	}
	if len(d.texts) > 0 {
		d.claimOutput(&e)
	}
	switch s := a.Submission; {
	case r.Status == protocol.Done:
	case d.cancelled[e.ID()]:
		e.fail(rundir.Cancelled, rundir.Cancelled.String())
	case r.Status == protocol.Interrupted || s.withdrawn:
		return // it stays pending, for the next launch
	case a.number <= s.Retries:
		a.number++
		d.queue(span{Of: a, From: i, To: i + 1})
		return
	case r.Status == protocol.TimedOut:
		e.fail(rundir.TimedOut, r.Error)
	default:
		e.fail(rundir.Failed, r.Error)
	}
	d.finish(&e)
}

func (d *Dispatcher) wallClock(offset time.Duration) int64 {
	return d.origin + int64(offset)
}

// finish records how a task ended in this launch.
func (d *Dispatcher) finish(e *Ended) {
	if d.journals(e.Bundle.Submission) {
		d.noteFinish(e)
	}
	if len(d.checkpoints) > 0 && e.Outcome == rundir.Done {
		d.spent = append(d.spent, e.ID())
	}
	d.end(e)
}

// end lines a task up for delivery.
func (d *Dispatcher) end(e *Ended) {
	d.tally.Count(e.Outcome)
	s := e.Bundle.Submission
	if s.withdrawn {
		return
	}
	d.open--
	s.open--
	if len(s.ended) == 0 {
		d.settled = append(d.settled, s)
		select {
		case s.ended = <-s.spare:
		default:
		}
	}
	s.ended = append(s.ended, *e)
}

func (d *Dispatcher) deliver() {
	for _, s := range d.settled {
		if estimate := s.batch.Estimate(); estimate > 0 {
			s.estimate.Store(int64(estimate))
			d.estimates[s.key()] = estimate
		}
		s.deliver(s.ended, nil)
		s.ended = nil
	}
	clear(d.settled)
	d.settled = d.settled[:0]
	d.dropSpentCheckpoints()
}

// Host returns where a task ran.
func (d *Dispatcher) Host(e *Ended) string {
	switch {
	case e.Resumed:
		return e.Detail.Host
	case e.Attempts == 0:
		return ""
	}
	return d.links.Hosts[e.Rank]
}
