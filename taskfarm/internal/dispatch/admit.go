package dispatch

import (
	"errors"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// A task that was out at this many crashes in a row runs with nothing beside
// it. If the job crashes again, the task is to blame.
const suspectAfter = 3

type batchKey struct {
	function  string
	groupSize int
	alone     bool
}

func (s *Submission) key() batchKey {
	return batchKey{function: s.Terms.Function, groupSize: s.Terms.GroupSize}
}

// add takes over a bundle.
func (d *Dispatcher) add(b *Bundle) {
	d.do(func() {
		if err := d.admit(b); err != nil {
			d.withdraw(b.Submission)
			b.Submission.deliver(nil, err)
		}
	})
}

func (d *Dispatcher) admit(b *Bundle) error {
	s := b.Submission
	if s.withdrawn {
		return nil
	}
	if s.batch == nil {
		if err := d.checkVersion(s); err != nil {
			return err
		}
		s.batch = d.batchFor(s)
		d.tally.Total += s.Length
		d.counter.Reserve(s.Length)
	}
	if d.begin(); s.Length == 0 {
		d.tally.Total += len(b.IDs)
	}
	d.open += len(b.IDs)
	s.open += len(b.IDs)
	d.counter.NextAll(b.IDs)

	ordinary := span{Of: attempt{Bundle: b, number: 1}, To: len(b.IDs)}
	for i := 0; i < len(b.IDs) && (len(d.cancelled) > 0 || d.journals(s)); i++ {
		if taken, err := d.takeAside(b, i); err != nil {
			return err
		} else if taken {
			d.queue(span{Of: ordinary.Of, From: ordinary.From, To: i})
			ordinary.From = i + 1
		}
	}
	d.queue(ordinary)
	return nil
}

func (d *Dispatcher) batchFor(s *Submission) *schedule.Batch[attempt] {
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

func (d *Dispatcher) queue(tasks span) {
	s := tasks.Of.Submission
	b := s.batch
	if tasks.Of.alone {
		key := batchKey{groupSize: s.Terms.GroupSize, alone: true}
		if d.batches[key] == nil {
			d.batches[key] = d.scheduler.Open(schedule.Layout{GroupSize: key.groupSize, Groups: 1, Serial: true}, 0, false)
		}
		b = d.batches[key]
	}
	d.scheduler.Add(b, tasks, s.Prefer)
}

// takeAside deals with a task that must not simply run: one that an earlier
// launch ended, one that was cancelled, or one that may crash the job.
func (d *Dispatcher) takeAside(b *Bundle, i int) (taken bool, err error) {
	var last *rundir.Finish
	id, crashes := b.IDs[i], 0
	if d.journals(b.Submission) {
		if last, err = d.Folder.History.Finish(id); err != nil {
			return false, errors.Join(errors.New("cannot read the journal"), err)
		}
		crashes = d.Folder.History.Crashes[id]
	}
	switch {
	case last != nil && (last.Outcome == rundir.Done || !d.RetryFailed):
		d.restore(b, i, last)
	case d.cancelled[id]:
		d.skip(b, i, rundir.Cancelled, rundir.Cancelled.String())
	case crashes > suspectAfter:
		d.skip(b, i, rundir.SetAside, "set aside: it was running each time the job crashed, the last time alone")
	case crashes == suspectAfter || last != nil && last.Outcome == rundir.SetAside:
		d.queue(span{Of: attempt{Bundle: b, number: 1, alone: true}, From: i, To: i + 1})
	default:
		return false, nil
	}
	return true, nil
}

// skip ends a task without running it.
func (d *Dispatcher) skip(b *Bundle, i int, outcome rundir.Outcome, message string) {
	e := Ended{Bundle: b, At: i, Started: d.wallClock(d.now)}
	e.fail(outcome, message)
	d.finish(&e)
}

func (d *Dispatcher) restore(b *Bundle, i int, f *rundir.Finish) {
	d.tally.Resumed++
	d.end(&Ended{
		Bundle: b, At: i, Value: f.Value, Started: f.Started.UnixNano(), Took: f.Duration,
		Attempts: int32(f.Attempts), Group: int32(f.Group), Rank: int32(f.Rank), Outcome: f.Outcome, Resumed: true,
		Detail: &Detail{Error: f.Error, Host: f.Host, Output: f.Output, ErrorOutput: f.ErrorOutput},
	})
	// Until a task has run, the submitter should hurry through the resumed ones.
	b.Submission.estimate.CompareAndSwap(0, int64(2*time.Microsecond))
}
