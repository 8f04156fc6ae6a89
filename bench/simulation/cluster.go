package main

import (
	"math/rand/v2"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// The workers' and the dispatcher's habits, as the farm has them.
const (
	pollEvery      = time.Millisecond // beside a running task
	recallPatience = time.Millisecond
	burst          = 256
)

type kind byte

const (
	lease kind = iota
	recall
	taskEnds
	report
	returned
	wake // the dispatcher is free again
)

type event struct {
	at    time.Duration
	kind  kind
	group int32
	tasks int32
	took  time.Duration
}

// An agenda is a heap of events. container/heap would allocate for each of
// tens of millions.
type agenda []event

func (a *agenda) push(e event) {
	*a = append(*a, e)
	a.rise(len(*a)-1, e)
}

func (a agenda) rise(i int, e event) {
	for ; i > 0 && e.at < a[(i-1)/2].at; i = (i - 1) / 2 {
		a[i] = a[(i-1)/2]
	}
	a[i] = e
}

func (a *agenda) pop() event {
	h, first, hole := *a, (*a)[0], 0
	for child := 1; child < len(h); hole, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].at < h[child].at {
			child++
		}
		h[hole] = h[child]
	}
	h.rise(hole, h[len(h)-1])
	*a = h[:len(h)-1]
	return first
}

// A rank is a group of one.
type rank struct {
	waiting          int32
	running          bool
	unreported       int32
	unreportedTime   time.Duration
	lastIn, lastSent time.Duration // messages keep their order
}

type cluster struct {
	costs
	rng    *rand.Rand
	length time.Duration
	now    time.Duration
	agenda agenda
	ranks  []rank

	scheduler      *schedule.Scheduler[struct{}]
	batch          *schedule.Batch[struct{}]
	inbox          []event
	awake          bool
	total, fed     int
	finished       int
	work, dispatch time.Duration
	lastResult     time.Duration
}

type outcome struct {
	deadTime        float64
	dispatchPerTask time.Duration
	finished        int
}

// simulate runs tasks whose lengths are uniform within 20% of length.
func simulate(c costs, ranks, tasksEach int, length time.Duration) outcome {
	s := &cluster{costs: c, rng: rand.New(rand.NewPCG(1, 2)), length: length, ranks: make([]rank, ranks), total: ranks * tasksEach}
	s.scheduler = schedule.New(func(struct{}) bool { return true })
	s.batch = s.scheduler.Open(schedule.Layout{GroupSize: 1, Groups: ranks}, 0, false)
	for s.serve(); len(s.agenda) > 0; {
		e := s.agenda.pop()
		s.now = e.at
		s.happen(e)
	}
	return outcome{1 - s.work.Seconds()/(float64(ranks)*s.lastResult.Seconds()), s.dispatch / time.Duration(s.total), s.finished}
}

func (s *cluster) happen(e event) {
	r := &s.ranks[e.group]
	switch e.kind {
	case lease:
		r.waiting += e.tasks
	case recall:
		n := r.waiting
		if s.length < recallPatience {
			n = (n + 1) / 2
		}
		r.waiting -= n
		s.report(e.group)
		s.tell(event{kind: returned, group: e.group, tasks: n})
	case taskEnds:
		r.running = false
		r.unreported++
		s.work += e.took
		if r.unreportedTime += e.took; r.waiting == 0 || r.unreportedTime >= schedule.ReportEvery(len(s.ranks)) {
			s.report(e.group)
		}
	case report, returned:
		if s.inbox = append(s.inbox, e); !s.awake {
			s.awake = true
			s.agenda.push(event{at: s.now + s.pollDelay(), kind: wake})
		}
		return
	case wake:
		s.serve()
		return
	}
	if !r.running && r.waiting > 0 {
		r.waiting--
		r.running = true
		took := time.Duration(float64(s.length) * (0.8 + 0.4*s.rng.Float64()))
		s.agenda.push(event{at: s.now + took, kind: taskEnds, group: e.group, took: took})
	}
}

func (s *cluster) pollDelay() time.Duration { return time.Duration(s.rng.Int64N(int64(pollEvery))) }

func (s *cluster) report(group int32) {
	if r := &s.ranks[group]; r.unreported > 0 {
		s.tell(event{kind: report, group: group, tasks: r.unreported, took: r.unreportedTime})
		r.unreported, r.unreportedTime = 0, 0
	}
}

func (s *cluster) tell(e event) {
	r := &s.ranks[e.group]
	r.lastSent = max(r.lastSent+1, s.now+s.Latency)
	e.at = r.lastSent
	s.agenda.push(e)
}

// serve is one round of the dispatcher: a burst of messages, a plan, a write.
func (s *cluster) serve() {
	messages := s.inbox[:min(len(s.inbox), burst)]
	s.inbox = s.inbox[len(messages):]
	before, start := s.finished, time.Now()
	for _, m := range messages {
		s.hear(m)
	}
	s.feed()
	orders := s.scheduler.Plan()
	done := s.now + time.Since(start) + time.Duration(len(messages))*s.Receive + time.Duration(s.finished-before)*s.Record + s.Write
	if s.finished > before {
		s.lastResult = done
	}
	for _, o := range orders {
		done += s.Send
		r, e := &s.ranks[o.Group], event{at: done + s.Latency, kind: lease, group: int32(o.Group), tasks: int32(o.Tasks)}
		if r.running {
			e.at += s.pollDelay()
		}
		if o.Recall {
			e.kind, e.at = recall, e.at+recallPatience
		}
		r.lastIn = max(r.lastIn+1, e.at)
		e.at = r.lastIn
		s.agenda.push(e)
	}
	s.dispatch += done - s.now
	if s.awake = len(messages)+len(orders) > 0; s.awake {
		s.agenda.push(event{at: done, kind: wake})
	}
}

func (s *cluster) hear(m event) {
	group := int(m.group)
	if m.kind == returned {
		s.scheduler.Returned(group, int(m.tasks))
		return
	}
	s.finished += int(m.tasks)
	for left := int(m.tasks); left > 0; {
		oldest, _ := s.scheduler.Oldest(group)
		n := min(left, oldest.Len())
		s.scheduler.Finished(group, n, m.took/time.Duration(m.tasks)*time.Duration(n))
		left -= n
	}
}

// feed keeps the scheduler as far ahead of the results as Map does.
func (s *cluster) feed() {
	window := schedule.Window(s.batch.Estimate(), len(s.ranks))
	if to := min(s.finished+window, s.total); to > s.fed {
		s.scheduler.Add(s.batch, schedule.Span[struct{}]{From: s.fed, To: to}, schedule.AnyGroup)
		s.fed = to
	}
}
