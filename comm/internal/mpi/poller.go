package mpi

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/comm/internal/pace"
)

// poller keeps MPI moving. It shares a core with the running task, so it only
// sleeps between polls, unless someone is in a hurry or a transfer is under way.
type poller struct {
	hurried  atomic.Int32
	stopping atomic.Bool
	alarm    chan time.Duration
	stopped  chan struct{}
}

func (p *poller) Hurry(begin bool) { p.hurry(begin, 0) }
func (p *poller) Await(begin bool) { p.hurry(begin, pace.YieldFor) }

func (p *poller) hurry(begin bool, waited time.Duration) {
	if !begin {
		p.hurried.Add(-1)
		return
	}
	p.hurried.Add(1)
	p.ring(waited)
}

// wake ends the poller's sleep and restarts its back-off.
func (p *poller) wake() { p.ring(0) }

// ring is wake for a wait that has already lasted so long.
func (p *poller) ring(waited time.Duration) {
	select {
	case p.alarm <- waited:
	default:
	}
}

func (p *poller) start(progress func() (moved, pending bool)) {
	p.alarm, p.stopped = make(chan time.Duration, 1), make(chan struct{})
	go p.run(progress)
}

func (p *poller) stop() {
	p.stopping.Store(true)
	p.wake()
	<-p.stopped
}

func (p *poller) run(progress func() (moved, pending bool)) {
	defer close(p.stopped)
	timer := time.NewTimer(pace.Tick)
	since, delivered := pace.Now(), false
	for !p.stopping.Load() {
		moved, pending := progress()
		if moved {
			since, delivered = pace.Now(), true
			continue
		}
		urgent := pending || p.hurried.Load() > 0
		if urgent && delivered {
			// The goroutine just woken is queued behind this one. Running it here
			// is quicker than waiting for another thread to steal it.
			runtime.Gosched()
		}
		delivered = false
		if waited, woken := p.pause(timer, pace.Now()-since, urgent); woken {
			since = max(since, pace.Now()-waited)
		}
	}
}

// pause waits before the next poll. If the alarm rang, it returns what ring was given.
func (p *poller) pause(timer *time.Timer, waited time.Duration, urgent bool) (time.Duration, bool) {
	nap := pace.Nap(waited)
	if urgent && nap < pace.Tick {
		if len(p.alarm) > 0 {
			return <-p.alarm, true
		}
		if !pace.Spin(waited) {
			pace.Sleep(nap)
		}
		return 0, false
	}
	timer.Reset(max(nap, pace.Tick))
	select {
	case waited := <-p.alarm:
		return waited, true
	case <-timer.C:
		return 0, false
	}
}
