package dispatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

const (
	// A batch keeps windowLeases for each group between source and consumer,
	// within these bounds. Two tasks a group are allowed whatever their size.
	windowLeases = 4
	windowTasks  = 1 << 17
	windowBytes  = 64 << 20
	// Tickets go to the dispatcher in bundles of this much work, or after
	// bundleDelay if the source blocks.
	bundleTime  = 200 * time.Microsecond
	bundleTasks = 1024
	bundleDelay = time.Millisecond
)

// A flow carries one batch from its source, through the farm, to its consumer,
// and holds the source back when the farm or the consumer is behind.
type flow struct {
	d      *Dispatcher
	s      *Submission
	groups int

	// These belong to the source.
	added, window, bundleSize, inputBytes int

	bundleMu sync.Mutex
	bundle   []*Ticket
	timer    *time.Timer

	taken, resultBytes atomic.Int64
	room, ready        chan struct{}
	over               atomic.Bool

	mu    sync.Mutex
	ended [][]*Ticket
	total int // tickets in all; negative while the source runs
	err   error
}

// Flow runs source on a new goroutine, and passes each ticket that it adds to
// take once the ticket has ended. It returns when all are taken, take returns
// false, ctx ends or the run stops; it does not wait for a blocked source.
func (d *Dispatcher) Flow(ctx context.Context, s *Submission, source func(add func(*Ticket) bool) error, take func(*Ticket) bool) error {
	if ctx.Err() != nil {
		return d.Interruption(ctx)
	}
	f := &flow{
		d: d, s: s, groups: len(d.links.Layout(s.Terms.GroupSize).Groups), total: -1,
		room: make(chan struct{}, 1), ready: make(chan struct{}, 1),
	}
	s.Deliver = func(tickets []*Ticket, err error) {
		f.update(err, func() { f.ended = append(f.ended, tickets) })
	}
	go func() {
		err := source(f.add)
		f.send()
		f.update(err, func() { f.total = f.added })
	}()
	defer func() {
		f.over.Store(true)
		signal(f.room)
		d.Withdraw(s)
	}()
	return f.consume(ctx, take)
}

// Interruption returns why ctx ended, and notes it if that was the run's stop.
func (d *Dispatcher) Interruption(ctx context.Context) error {
	if d.Cause() != nil {
		return d.CutShort()
	}
	return context.Cause(ctx)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (f *flow) update(err error, change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if change(); f.err == nil {
		f.err = err
	}
	signal(f.ready)
}

func (f *flow) consume(ctx context.Context, take func(*Ticket) bool) error {
	cancelled, last := ctx.Done(), false
	for {
		f.mu.Lock()
		ended, total, err := f.ended, f.total, f.err
		f.ended = nil
		f.mu.Unlock()
		for _, tickets := range ended {
			if !f.pass(tickets, take) {
				return nil
			}
		}
		switch {
		case err != nil || int(f.taken.Load()) == total:
			return err
		case last:
			return f.d.CutShort()
		}
		select {
		case <-f.ready:
		case <-f.d.Ended():
			last = true
		case <-cancelled:
			if f.d.Cause() == nil {
				return context.Cause(ctx)
			}
			cancelled = nil // the run is stopping: results may still come
		}
	}
}

func (f *flow) pass(tickets []*Ticket, take func(*Ticket) bool) bool {
	bytes := 0
	for _, t := range tickets {
		if bytes += len(t.Value); !take(t) {
			return false
		}
	}
	if len(tickets) > 0 {
		f.resultBytes.Store(int64(bytes / len(tickets)))
		f.taken.Add(int64(len(tickets)))
		signal(f.room)
	}
	return true
}

// add returns when the window has room for another ticket, or false if the flow is over.
func (f *flow) add(t *Ticket) bool {
	f.added++
	f.inputBytes = max(len(t.Input), f.inputBytes-f.inputBytes/16)
	f.bundleMu.Lock()
	if f.bundle == nil {
		f.bundle = make([]*Ticket, 0, f.bundleSize)
	}
	f.bundle = append(f.bundle, t)
	full := len(f.bundle) >= f.bundleSize || f.added-int(f.taken.Load()) >= f.window
	switch {
	case full || len(f.bundle) > 1:
	case f.timer == nil:
		f.timer = time.AfterFunc(bundleDelay, f.send)
	default:
		f.timer.Reset(bundleDelay)
	}
	f.bundleMu.Unlock()
	if full {
		f.send()
		for f.resize(); f.added-int(f.taken.Load()) >= f.window && !f.over.Load(); f.resize() {
			<-f.room
		}
	}
	return !f.over.Load()
}

func (f *flow) send() {
	f.bundleMu.Lock()
	defer f.bundleMu.Unlock()
	if len(f.bundle) > 0 {
		f.d.Add(f.s, f.bundle)
		f.bundle = nil
	}
}

func (f *flow) resize() {
	f.window, f.bundleSize = 2*f.groups, 1
	if estimate := f.s.Estimate(); estimate > 0 {
		bytes := 1 + f.inputBytes + int(f.resultBytes.Load())
		f.window = max(f.window, min(f.groups*windowLeases*schedule.LeaseSize(estimate), windowTasks, windowBytes/bytes))
		f.bundleSize = max(1, min(int(bundleTime/estimate), bundleTasks, windowBytes/bytes/8))
	}
}
