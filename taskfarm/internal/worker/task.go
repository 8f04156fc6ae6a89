package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
)

const progressEvery = 100 * time.Millisecond

// A Task is one member's attempt at an assignment.
type Task struct {
	protocol.Assignment
	binding
	worker       *Worker
	epoch        uint64
	began, ended time.Duration
	cause        error // why it was interrupted; guarded by worker.mu
	skip         bool
	extras       atomic.Pointer[extras]
}

// extras are made on first use, because the quickest tasks use none of them.
type extras struct {
	ctx        context.Context
	cancel     context.CancelCauseFunc
	stopTimer  context.CancelFunc
	view       *comm.Comm
	progressAt atomic.Int64
	outputs    [2]output
}

var errEnded = errors.New("the task has ended")

func (t *Task) more() *extras {
	if x := t.extras.Load(); x != nil {
		return x
	}
	w := t.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	if x := t.extras.Load(); x != nil {
		return x
	}
	x := &extras{outputs: [2]output{{task: t, stream: 0}, {task: t, stream: 1}}}
	x.ctx, x.cancel = context.WithCancelCause(w.ctx)
	if limit := t.Terms.Timeout; limit > 0 {
		x.ctx, x.stopTimer = context.WithTimeoutCause(x.ctx, limit, timeout(limit))
	}
	switch {
	case w.current != t:
		x.cancel(errEnded)
		x.outputs[0].closed, x.outputs[1].closed = true, true
	case t.cause != nil:
		x.cancel(t.cause)
	}
	t.extras.Store(x)
	return x
}

// twin returns a handle that shares everything with t but its times.
func (t *Task) twin() *Task {
	twin := &Task{Assignment: t.Assignment, binding: t.binding, worker: t.worker, epoch: t.epoch}
	twin.extras.Store(t.more())
	return twin
}

// interrupt needs worker.mu.
func (t *Task) interrupt(cause error) {
	if t.cause == nil {
		t.cause = cause
	}
	if x := t.extras.Load(); x != nil {
		x.cancel(cause)
	}
}

// release needs worker.mu, and returns the time the task waited for its peers.
func (t *Task) release() (blocked time.Duration) {
	x := t.extras.Load()
	if x == nil {
		return 0
	}
	if x.cancel(errEnded); x.stopTimer != nil {
		x.stopTimer()
	}
	if x.view != nil {
		return x.view.Blocked()
	}
	return 0
}

// Begin and End mark the time that counts as the task's.
func (t *Task) Begin() { t.began = t.worker.links.Now() }
func (t *Task) End()   { t.ended = t.worker.links.Now() }

func (t *Task) Context() context.Context { return t.more().ctx }
func (t *Task) GroupIndex() int          { return t.group.number }
func (t *Task) Leads() bool              { return t.group.leads }

func (t *Task) Group() *comm.Comm {
	x := t.more()
	t.worker.mu.Lock()
	defer t.worker.mu.Unlock()
	if x.view == nil {
		if t.group.size == 1 { // nobody to agree with, so it was not numbered
			t.group.epoch++
			t.epoch = t.group.epoch
		}
		x.view = t.group.tasks.Epoch(x.ctx, t.epoch)
	}
	return x.view
}

// Progress passes on the leader's figure, a few times a second at most.
func (t *Task) Progress(fraction float64) {
	if !t.Leads() {
		return
	}
	at, now := &t.more().progressAt, int64(t.worker.links.Now())
	if last := at.Load(); (last == 0 || now-last >= int64(progressEvery)) && at.CompareAndSwap(last, now) {
		t.worker.send(protocol.Progress, protocol.Request{ID: t.ID, Data: protocol.Marshal(fraction)})
	}
}

// Checkpoint returns when the dispatcher has stored state, which it takes over.
func (t *Task) Checkpoint(state []byte) error {
	_, err := t.worker.ask(protocol.Checkpoint, protocol.Request{ID: t.ID, Data: state})
	return err
}

// Restore returns the last state stored, or nothing.
func (t *Task) Restore() ([]byte, error) {
	return t.worker.ask(protocol.Restore, protocol.Request{ID: t.ID})
}

func (w *Worker) send(tag int, r protocol.Request) {
	protocol.Post(w.links.Reports, 0, tag, r.Encode())
}

func (w *Worker) ask(tag int, r protocol.Request) ([]byte, error) {
	r.Reply = 1 + int(w.asks.Add(1)%(1<<30))
	w.send(tag, r)
	failure, err := w.links.Replies.Recv(0, r.Reply)
	if err != nil {
		return nil, err
	}
	reply, err := w.links.Replies.Recv(0, r.Reply)
	if len(failure.Data) > 0 {
		return nil, errors.New(string(failure.Data))
	}
	return reply.Data, err
}
