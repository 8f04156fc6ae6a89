package dispatch

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// A task that was out at this many crashes in a row runs with nothing beside
// it. If the job crashes again, the task is to blame.
const suspectAfter = 3

// A Submission is one call of Map, Stream or Submit.
type Submission struct {
	Terms   protocol.Terms
	Version func() (string, error) // of the function; nil keeps its tasks out of the journal
	Length  int                    // tasks in all, if known beforehand
	Prefer  int
	Retries int
	Pinned  bool
	// Deliver gets ended tickets, or the error that refuses them all. It runs
	// on the dispatcher's goroutine and must not block.
	Deliver func([]*Ticket, error)

	estimate  atomic.Int64
	single    bool // those of one function share a batch, and so its leases
	withdrawn bool
	batch     *schedule.Batch[*Ticket]
	open      int
	ended     []*Ticket
}

// Estimate returns the expected time of one task, or zero if none is known.
func (s *Submission) Estimate() time.Duration { return time.Duration(s.estimate.Load()) }

// A Ticket follows one task from submission to result.
type Ticket struct {
	Submission *Submission
	ID         rundir.ID // as identity.Of gives it, until the ticket is added
	Index      int
	Input      []byte
	Original   any // the submitter's, for its own use

	Value           []byte
	Started         int64 // Unix nanoseconds
	Took            time.Duration
	Attempts, Group int32
	Rank            int32
	Outcome         rundir.Outcome
	Resumed         bool
	ended, suspect  bool
	Detail          *Detail // nil if it would be empty
}

// Detail is the part of a ticket that most lack.
type Detail struct {
	PeerInput           *[]byte
	Error               string
	Host                string // of a resumed task
	Output, ErrorOutput rundir.Text
}

func (t *Ticket) detail() *Detail {
	if t.Detail == nil {
		t.Detail = new(Detail)
	}
	return t.Detail
}

func (t *Ticket) wanted() bool { return !t.ended && !t.Submission.withdrawn }

type batchKey struct {
	function  string
	groupSize int
	alone     bool
}

func (s *Submission) key() batchKey {
	return batchKey{function: s.Terms.Function, groupSize: s.Terms.GroupSize}
}

// Add takes over tickets, which belong to s.
func (d *Dispatcher) Add(s *Submission, tickets []*Ticket) {
	d.do(func() {
		if err := d.admit(s, tickets); err != nil {
			d.withdraw(s)
			s.Deliver(nil, err)
		}
	})
}

func (d *Dispatcher) admit(s *Submission, tickets []*Ticket) error {
	if s.withdrawn {
		return nil
	}
	if s.batch == nil {
		if err := d.checkVersion(s); err != nil {
			return err
		}
		s.batch = d.batchFor(s)
		d.tally.Total += s.Length
	}
	d.begin()
	if s.Length == 0 {
		d.tally.Total += len(tickets)
	}
	d.open += len(tickets)
	s.open += len(tickets)
	// On its own, this loop's cache misses overlap.
	for _, t := range tickets {
		t.ID = d.counter.Next(t.ID)
	}
	if len(d.cancelled) == 0 && !d.journals(s) {
		d.scheduler.Add(s.batch, tickets, s.Prefer)
		return nil
	}
	fresh := tickets[:0]
	for _, t := range tickets {
		if err := d.consultHistory(t); err != nil {
			return err
		}
		switch {
		case t.ended:
		case d.cancelled[t.ID]:
			d.cancelWaiting(t)
		case t.suspect:
			d.queue(t)
		default:
			fresh = append(fresh, t)
		}
	}
	d.scheduler.Add(s.batch, fresh, s.Prefer)
	return nil
}

func (d *Dispatcher) batchFor(s *Submission) *schedule.Batch[*Ticket] {
	key := s.key()
	if b := d.batches[key]; b != nil && s.single {
		return b
	}
	layout := schedule.Layout{GroupSize: key.groupSize, Groups: len(d.links.Layout(key.groupSize).Groups)}
	b := d.scheduler.Open(layout, d.estimates[key], s.Pinned || d.NoStealing)
	s.estimate.Store(int64(b.Estimate()))
	if s.single {
		d.batches[key] = b
	}
	return b
}

// queue gives the scheduler one ticket.
func (d *Dispatcher) queue(t *Ticket) {
	s := t.Submission
	b := s.batch
	if t.suspect {
		key := batchKey{groupSize: s.Terms.GroupSize, alone: true}
		if d.batches[key] == nil {
			d.batches[key] = d.scheduler.Open(schedule.Layout{GroupSize: key.groupSize, Groups: 1, Serial: true}, 0, false)
		}
		b = d.batches[key]
	}
	d.scheduler.Add(b, []*Ticket{t}, s.Prefer)
}

// consultHistory ends a ticket that an earlier launch dealt with, and marks one
// that may have crashed it.
func (d *Dispatcher) consultHistory(t *Ticket) error {
	if !d.journals(t.Submission) {
		return nil
	}
	history := d.Folder.History
	f, err := history.Finish(t.ID)
	if err != nil {
		return errors.Join(errors.New("cannot read the journal"), err)
	}
	switch crashes := history.Crashes[t.ID]; {
	case f != nil && (f.Outcome == rundir.Done || !d.RetryFailed):
		d.restore(t, f)
	case crashes > suspectAfter:
		t.Started, t.Outcome = d.wallClock(d.now), rundir.SetAside
		t.detail().Error = "set aside: it was running at every one of the job's last crashes, and alone at the last"
		d.finish(t)
	default:
		t.suspect = crashes == suspectAfter || f != nil && f.Outcome == rundir.SetAside
	}
	return nil
}

func (d *Dispatcher) restore(t *Ticket, f *rundir.Finish) {
	t.Value, t.Started, t.Took = f.Value, f.Started.UnixNano(), f.Duration
	t.Attempts, t.Group, t.Rank = int32(f.Attempts), int32(f.Group), int32(f.Rank)
	t.Outcome, t.Resumed = f.Outcome, true
	t.Detail = &Detail{Error: f.Error, Host: f.Host, Output: f.Output, ErrorOutput: f.ErrorOutput}
	d.tally.Resumed++
	d.end(t)
	// Until a task has run, the submitter should hurry through the resumed ones.
	t.Submission.estimate.CompareAndSwap(0, int64(10*time.Microsecond))
}
