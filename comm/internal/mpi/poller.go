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
	since    atomic.Int64 // when the present wait began, by pace.Now
	stopping atomic.Bool
	alarm    *pace.Alarm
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
	p.wake(waited)
}

// wake ends the poller's sleep, for a wait that has already lasted so long.
func (p *poller) wake(waited time.Duration) {
	p.since.Store(max(p.since.Load(), int64(pace.Now()-waited)))
	p.alarm.Ring()
}

func (p *poller) start(progress func() (moved, pending bool)) {
	p.alarm, p.stopped = pace.NewAlarm(), make(chan struct{})
	go p.run(progress)
}

func (p *poller) stop() {
	p.stopping.Store(true)
	p.alarm.Ring()
	<-p.stopped
}

func (p *poller) run(progress func() (moved, pending bool)) {
	defer close(p.stopped)
	for delivered := false; !p.stopping.Load(); {
		moved, pending := progress()
		if moved {
			delivered = true
			continue
		}
		if delivered {
			delivered = false
			p.since.Store(int64(pace.Now()))
			// The goroutine just woken is queued behind this one. Running it here
			// is quicker than waiting for another thread to steal it.
			runtime.Gosched()
		}
		waited := pace.Now() - time.Duration(p.since.Load())
		if !pending && p.hurried.Load() == 0 {
			p.alarm.Sleep(max(pace.Nap(waited), pace.Tick))
		} else if !pace.Spin(waited) {
			p.alarm.Sleep(pace.Nap(waited))
		}
	}
}
