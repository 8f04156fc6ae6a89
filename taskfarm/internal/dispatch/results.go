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
		result.Read(&r)
		if result.InBlob {
			result.Value, l.blobs[0], l.blobs = l.blobs[0], nil, l.blobs[1:]
		}
		if result.Status == protocol.Done {
			result.Rank = from
		}
		measured := max(result.Took, 1)
		if result.Status == protocol.Interrupted {
			measured = 0
		}
		d.onResult(d.scheduler.Finished(group, measured), group, &result)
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
	for range d.scheduler.Held(group) {
		return true
	}
	return false
}

func (d *Dispatcher) onResult(t *Ticket, group int, r *protocol.Result) {
	cancelled := len(d.cancelled) > 0 && d.cancelled[t.ID]
	if len(d.texts) > 0 {
		d.claimOutput(t)
	}
	if !cancelled && (r.Status == protocol.Interrupted || r.Status != protocol.Done && t.Submission.withdrawn) {
		return // it stays pending, for the next launch
	}
	t.Attempts++
	if r.Status != protocol.Done && !cancelled && int(t.Attempts) <= t.Submission.Retries {
		if t.Detail != nil {
			t.Detail = &Detail{PeerInput: t.Detail.PeerInput}
		}
		d.queue(t)
		return
	}
	t.Value, t.Started, t.Took = r.Value, d.wallClock(r.Started), r.Took
	t.Group, t.Rank = int32(group), int32(r.Rank)
	switch {
	case r.Status == protocol.Done:
	case cancelled:
		t.Outcome, t.detail().Error = rundir.Cancelled, rundir.Cancelled.String()
	case r.Status == protocol.TimedOut:
		t.Outcome, t.detail().Error = rundir.TimedOut, r.Error
	default:
		t.Outcome, t.detail().Error = rundir.Failed, r.Error
	}
	d.finish(t)
}

func (d *Dispatcher) wallClock(offset time.Duration) int64 {
	return d.links.Origin.UnixNano() + int64(offset)
}

// finish records how a ticket ended in this launch.
func (d *Dispatcher) finish(t *Ticket) {
	if d.journals(t.Submission) {
		d.noteFinish(t)
	}
	if len(d.checkpoints) > 0 && t.Outcome == rundir.Done {
		d.spent = append(d.spent, t.ID)
	}
	d.end(t)
}

// end lines a ticket up for delivery.
func (d *Dispatcher) end(t *Ticket) {
	t.ended = true
	d.tally.Count(t.Outcome)
	s := t.Submission
	if s.withdrawn {
		return
	}
	d.open--
	s.open--
	if len(s.ended) == 0 {
		d.settled = append(d.settled, s)
	}
	s.ended = append(s.ended, t)
}

func (d *Dispatcher) deliver() {
	for _, s := range d.settled {
		if estimate := s.batch.Estimate(); estimate > 0 {
			s.estimate.Store(int64(estimate))
			d.estimates[s.key()] = estimate
		}
		s.Deliver(s.ended, nil)
		s.ended = nil
	}
	clear(d.settled)
	d.settled = d.settled[:0]
	d.dropSpentCheckpoints()
}

// Host returns where a ticket ran.
func (d *Dispatcher) Host(t *Ticket) string {
	switch {
	case t.Resumed:
		return t.Detail.Host
	case t.Attempts == 0:
		return ""
	}
	return d.links.Hosts[t.Rank]
}
