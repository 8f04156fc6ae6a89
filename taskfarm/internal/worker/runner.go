package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
)

// A Function decodes t.Input, calls the user's code between t.Begin and t.End,
// and returns the encoded value, which may live in scratch.
type Function func(t *Task, scratch *bytes.Buffer) ([]byte, error)

// A binding is what a task's terms come to on this rank.
type binding struct {
	function Function
	group    *group
}

var errGoexit = errors.New("the task ended its goroutine without returning")

// run is the runner's loop.
func (w *Worker) run() {
	var t *Task
	defer func() {
		if t != nil { // only runtime.Goexit gets here
			w.conclude(t, nil, errGoexit)
			go w.run()
		}
	}()
	var scratch bytes.Buffer
	var spare []Task // allocated together, since a task can take less time than malloc
	for {
		if len(spare) == 0 {
			spare = make([]Task, 32)
		}
		if t = w.next(&spare[0]); t == nil {
			return
		}
		spare = spare[1:]
		value, err := w.attempt(t, &scratch)
		w.conclude(t, value, err)
	}
}

// next waits for a task, and returns nil when there will be none.
func (w *Worker) next(blank *Task) *Task {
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
		return nil
	}
	if w.activeSince == 0 {
		w.activeSince = w.links.Now()
	}
	t := w.joined
	if t == nil {
		t = blank
		w.leases.take(&t.Assignment)
	}
	w.joined, w.current = nil, t
	w.bind(t)
	if len(w.cancelled) > 0 && w.cancelled[t.ID] {
		t.cause = errCancelled
	}
	if t.group.size > 1 {
		w.assemble(t)
	}
	t.skip = w.stopped || t.cause != nil
	return t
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

func (w *Worker) bind(t *Task) {
	if t.Terms != w.terms {
		w.terms, w.last = t.Terms, binding{w.Functions[t.Terms.Function], w.group(t.Terms.GroupSize)}
	}
	t.worker, t.binding = w, w.last
}

func (w *Worker) attempt(t *Task, scratch *bytes.Buffer) ([]byte, error) {
	switch {
	case t.skip:
		return nil, context.Cause(t.Context())
	case t.function == nil:
		return nil, fmt.Errorf("function %q is not defined on this rank: all ranks must run the same program", t.Terms.Function)
	case t.Terms.Timeout > 0:
		return w.callWithTimeout(t)
	}
	return call(t, scratch)
}

func call(t *Task, scratch *bytes.Buffer) (value []byte, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
	}()
	return t.function(t, scratch)
}

// callWithTimeout runs the task on a goroutine of its own, so that one that
// ignores its context can be left behind.
func (w *Worker) callWithTimeout(t *Task) ([]byte, error) {
	type outcome struct {
		value []byte
		err   error
	}
	t.Context() // starts the clock
	done := make(chan outcome, 1)
	began, twin := w.links.Now(), t.twin()
	go func() {
		o := outcome{err: errGoexit}
		defer func() { done <- o }()
		o.value, o.err = call(twin, new(bytes.Buffer))
	}()
	select {
	case o := <-done:
		t.began, t.ended = twin.began, twin.ended
		return o.value, o.err
	case <-time.After(t.Terms.Timeout + w.Grace):
		t.began = began
		return nil, context.Cause(t.Context())
	}
}

// conclude settles how a task ended and, on a leader, reports it.
func (w *Worker) conclude(t *Task, value []byte, err error) {
	if t.ended == 0 {
		t.End()
	}
	if t.began == 0 {
		t.began = t.ended
	}
	r := protocol.Result{Started: t.began, Took: t.ended - t.began, Value: value}
	own := r.Took
	if err != nil || t.Terms.Timeout > 0 {
		w.judge(t, &r, err)
	}
	if x := t.extras.Load(); x != nil {
		x.closeOutput()
	}
	if t.group.size > 1 {
		w.agree(t, &r)
	}
	if t.group.leads && len(r.Value) >= protocol.BlobSize {
		_ = w.links.Reports.Send(0, protocol.Blob, r.Value) // as with Post, a failure has no audience
		r.InBlob, r.Value = true, nil
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.current = nil
	w.account.InTasks += own
	w.account.Blocked += t.release()
	if t.group.leads {
		w.record(&r)
	}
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
