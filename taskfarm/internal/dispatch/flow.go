package dispatch

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

const (
	// The inputs and results between source and consumer stay within this, but
	// two tasks a group are allowed whatever their size.
	windowBytes = 64 << 20
	// Tasks go to the dispatcher in bundles of this much work a group, or after
	// bundleDelay if the source blocks.
	bundleTime  = 100 * time.Microsecond
	bundleTasks = 2048
	bundleBytes = 1 << 20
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
	bundle   *Bundle
	timer    *time.Timer

	taken, resultBytes atomic.Int64
	room, ready        chan struct{}
	over               atomic.Bool

	mu    sync.Mutex
	ended [][]Ended
	total int // tasks in all; negative while the source runs
	err   error
}

// A Feed is the source's end of a flow.
type Feed struct{ *flow }

// Flow runs source on a new goroutine, and shows take each task that it adds,
// once the task has ended. It returns when all are taken, take returns false,
// ctx ends or the run stops. It waits for the source only if the submission has
// a Length: any other may be blocked.
func (d *Dispatcher) Flow(ctx context.Context, s *Submission, source func(Feed) error, take func(*Ended) bool) error {
	if ctx.Err() != nil {
		return d.interruption(ctx)
	}
	f := &flow{
		d: d, s: s, groups: len(d.links.Layout(s.Terms.GroupSize).Groups), total: -1,
		room: make(chan struct{}, 1), ready: make(chan struct{}, 1),
	}
	s.spare = make(chan []Ended, 4)
	s.deliver = func(ended []Ended, err error) {
		f.update(err, func() { f.ended = append(f.ended, ended) })
	}
	var feeding sync.WaitGroup
	feeding.Go(func() { f.feed(source) })
	defer func() {
		f.over.Store(true)
		signal(f.room)
		d.do(func() { d.withdraw(s) })
		if s.Length > 0 {
			feeding.Wait() // it reads the caller's memory
		}
	}()
	return f.consume(ctx, take)
}

// feed runs the source. Its panic would be out of the caller's reach here, so
// that becomes the flow's error.
func (f *flow) feed(source func(Feed) error) {
	err := errors.New("reading the inputs ended its goroutine without returning")
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("reading the inputs: panic: %v\n\n%s", p, debug.Stack())
		}
		f.update(err, func() { f.total = f.added })
	}()
	err = source(Feed{f})
	f.send()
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

func (f *flow) consume(ctx context.Context, take func(*Ended) bool) error {
	cancelled, last := ctx.Done(), false
	for {
		f.mu.Lock()
		ended, total, err := f.ended, f.total, f.err
		f.ended = nil
		f.mu.Unlock()
		for _, some := range ended {
			if len(some) > 0 && !f.pass(some, take) {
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
			if !f.d.stopping() {
				return context.Cause(ctx)
			}
			cancelled = nil // the run is stopping: results may still come
		}
	}
}

func (f *flow) pass(ended []Ended, take func(*Ended) bool) bool {
	bytes := 0
	for i := range ended {
		if bytes += len(ended[i].Value); !take(&ended[i]) {
			return false
		}
	}
	f.resultBytes.Store(int64(bytes / len(ended)))
	f.taken.Add(int64(len(ended)))
	signal(f.room)
	clear(ended)
	select {
	case f.s.spare <- ended[:0]:
	default:
	}
	return true
}

// Add has pack put one task in a bundle. It returns when the window has room
// for another, or false if pack failed or the flow is over.
func (f Feed) Add(pack func(*Bundle) error) (bool, error) {
	f.bundleMu.Lock()
	if f.bundle == nil {
		f.open()
	}
	before := len(f.bundle.Inputs)
	if err := pack(f.bundle); err != nil {
		f.bundleMu.Unlock()
		return false, err
	}
	f.added++
	f.inputBytes = max(len(f.bundle.Inputs)-before, f.inputBytes-f.inputBytes/16)
	full := len(f.bundle.IDs) >= f.bundleSize || len(f.bundle.Inputs) >= bundleBytes || !f.hasRoom()
	f.bundleMu.Unlock()
	if full {
		f.send()
		for f.resize(); !f.hasRoom() && !f.over.Load(); f.resize() {
			<-f.room
		}
	}
	return !f.over.Load(), nil
}

func (f *flow) hasRoom() bool { return f.added-int(f.taken.Load()) < f.window }

func (f *flow) open() {
	f.bundle = &Bundle{Submission: f.s, First: f.added}
	if f.bundleSize <= 1 {
		return
	}
	f.bundle.IDs, f.bundle.ends = make([]rundir.ID, 0, f.bundleSize), make([]int, 0, f.bundleSize)
	f.bundle.Inputs = make([]byte, 0, min(f.bundleSize*f.inputBytes, bundleBytes))
	if f.timer == nil {
		f.timer = time.AfterFunc(bundleDelay, f.send)
	}
	f.timer.Reset(bundleDelay)
}

func (f *flow) send() {
	f.bundleMu.Lock()
	defer f.bundleMu.Unlock()
	if f.bundle != nil && len(f.bundle.IDs) > 0 {
		f.d.add(f.bundle)
		f.bundle = nil
	}
}

func (f *flow) resize() {
	estimate, bytes := time.Duration(f.s.estimate.Load()), 1+f.inputBytes+int(f.resultBytes.Load())
	f.window = max(2*f.groups, min(schedule.Window(estimate, f.groups), windowBytes/bytes))
	if f.bundleSize = 1; estimate > 0 {
		f.bundleSize = min(max(int(bundleTime*time.Duration(f.groups)/estimate), 1), bundleTasks)
	}
}
