package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
)

// A Function decodes c.Input, calls the user's code between c.Begin and c.End,
// and returns the encoded value, which may live in c.
type Function func(c *Call) ([]byte, error)

// A Call is the runner's own part of a task. The user's code never sees it, so
// it is used again for the next.
type Call struct {
	Task    *Task
	Input   []byte
	Buffer  bytes.Buffer
	Scratch any // the Function's

	began, ended time.Duration
	skip         bool
}

// Begin and End mark the time that counts as the task's.
func (c *Call) Begin() { c.began = c.Task.worker.links.Now() }
func (c *Call) End()   { c.ended = c.Task.worker.links.Now() }

var errGoexit = errors.New("the task ended its goroutine without returning")

// run is the runner's loop.
func (w *Worker) run() {
	var c Call
	defer func() {
		if c.Task != nil { // only runtime.Goexit gets here
			w.conclude(&c, nil, errGoexit)
			go w.run()
		}
	}()
	for {
		tasks := make([]Task, 64) // together, since a task can take less time than malloc
		for i := range tasks {
			if !w.next(&c, &tasks[i]) {
				return
			}
			if c.Task.group.wakesGoroutines {
				// The peers just woken are queued behind this goroutine, and another
				// thread would wait some 60 µs before it took them.
				runtime.Gosched()
			}
			value, err := w.attempt(&c)
			w.conclude(&c, value, err)
		}
	}
}

// next waits for a task and makes it t, or returns false if there will be none.
func (w *Worker) next(c *Call, t *Task) bool {
	c.Task, c.Input, c.began, c.ended = nil, nil, 0, 0
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.leases.count == 0 && w.joined == nil && !w.exited {
		w.goIdle()
		w.mu.Unlock()
		relax := w.links.Orders.Hurry()
		<-w.wake
		relax()
		w.mu.Lock()
	}
	if w.exited {
		return false
	}
	if w.activeSince == 0 {
		w.activeSince = w.links.Now()
	}
	s := w.joined
	if w.joined = nil; s == nil {
		s = w.leases.next()
	}
	t.section, t.ID, s.IDs = s, s.IDs[0], s.IDs[1:]
	c.Task, c.Input = t, s.Inputs.Bytes()
	forPeers := c.Input
	if s.Reduced {
		forPeers = s.Inputs.Bytes()
	}
	w.current, w.cause = t, nil
	if len(w.cancelled) > 0 && w.cancelled[t.ID] {
		w.cause = errCancelled
	}
	if t.group.size > 1 {
		w.assemble(t, forPeers)
	}
	c.skip = w.stopped || w.cause != nil
	return true
}

func (w *Worker) goIdle() {
	if w.recallTimer != nil {
		w.giveBack(0)
	}
	clear(w.cancelled)
	if w.activeSince != 0 {
		w.account.Active += w.links.Now() - w.activeSince
		w.activeSince = 0
	}
}

func (w *Worker) attempt(c *Call) ([]byte, error) {
	switch t := c.Task; {
	case c.skip:
		return nil, context.Cause(t.Context())
	case t.function == nil:
		return nil, fmt.Errorf("function %q is not defined on this rank: all ranks must run the same program", t.Function)
	case t.Timeout > 0:
		return c.runWithTimeout()
	}
	return c.run()
}

func (c *Call) run() (value []byte, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
	}()
	return c.Task.function(c)
}

// runWithTimeout runs the task on a goroutine and a Call of its own, so that one
// that ignores its context can be left behind.
func (c *Call) runWithTimeout() ([]byte, error) {
	t, own := c.Task, &Call{Task: c.Task, Input: c.Input}
	ctx := t.Context() // starts the clock
	c.Begin()
	value, err, done := []byte(nil), errGoexit, make(chan struct{})
	go func() {
		defer close(done)
		value, err = own.run()
	}()
	for _, patience := range []time.Duration{t.Timeout, t.worker.Grace} { // their sum may overflow
		select {
		case <-done:
			c.began, c.ended = own.began, own.ended
			return value, err
		case <-time.After(patience):
		}
	}
	<-ctx.Done()
	return nil, context.Cause(ctx)
}

// conclude settles how a task ended and, on a leader, reports it.
func (w *Worker) conclude(c *Call, value []byte, err error) {
	if c.ended == 0 {
		c.End()
	}
	t, began := c.Task, cmp.Or(c.began, c.ended)
	r := protocol.Result{Started: began, Took: c.ended - began, Value: value}
	own := r.Took
	if err != nil || t.Timeout > 0 {
		w.judge(t, &r, err)
	}
	if x := t.extras.Load(); x != nil {
		x.closeOutput()
	}
	if t.group.size > 1 {
		t.leaveGroup(&r)
		if !t.Leads() {
			w.mu.Lock()
			w.retire(own) // first, because the verdict may end the run
			w.mu.Unlock()
			w.agree(t, &r)
			return
		}
		w.agree(t, &r)
	}
	if len(r.Value) >= protocol.BlobSize {
		_ = w.links.Reports.Send(0, protocol.Blob, r.Value) // as with protocol.Post, it cannot fail
		r.InBlob, r.Value = true, nil
		c.Buffer, c.Scratch = bytes.Buffer{}, nil // too large to keep
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.retire(own)
	w.record(&r, t.group.reportEvery)
}

// retire accounts for the current task, and lets it go. It needs w.mu.
func (w *Worker) retire(took time.Duration) {
	w.account.InTasks += took
	w.account.Blocked += w.current.release()
	w.current = nil
}

// judge decides what this member's error means.
func (w *Worker) judge(t *Task, r *protocol.Result, err error) {
	cause := context.Cause(t.Context())
	_, aborted := errors.AsType[*comm.Aborted](err)
	_, timedOut := cause.(timeout)
	switch {
	case timedOut:
		r.Status, err = protocol.TimedOut, cause
	case err == nil:
		return
	case cause != nil && cause != errPeerFailed:
		r.Status = protocol.Interrupted
	case cause != nil || aborted:
		r.Status = protocol.Bystander
	default:
		r.Status = protocol.Failed
	}
	r.Rank, r.Error = w.links.World.Rank(), err.Error()
}

type timeout time.Duration

func (d timeout) Error() string { return "timed out after " + time.Duration(d).String() }
func (timeout) Unwrap() error   { return context.DeadlineExceeded }
