package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

const progressEvery = 100 * time.Millisecond

// A Task is one member's attempt at one input.
type Task struct {
	*section
	ID     rundir.ID
	extras atomic.Pointer[extras]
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
	if limit := t.Timeout; limit > 0 {
		x.ctx, x.stopTimer = context.WithTimeoutCause(x.ctx, limit, timeout(limit))
	}
	switch {
	case w.current != t:
		x.cancel(errEnded)
		x.outputs[0].closed, x.outputs[1].closed = true, true
	case w.cause != nil:
		x.cancel(w.cause)
	}
	t.extras.Store(x)
	return x
}

// interrupt ends the current task's context. It needs w.mu.
func (w *Worker) interrupt(cause error) {
	if w.cause == nil {
		w.cause = cause
	}
	if x := w.current.extras.Load(); x != nil {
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

func (t *Task) Context() context.Context { return t.more().ctx }
func (t *Task) GroupIndex() int          { return t.group.number }
func (t *Task) Leads() bool              { return t.group.leads }

func (t *Task) Group() *comm.Comm {
	x := t.more()
	t.worker.mu.Lock()
	defer t.worker.mu.Unlock()
	if x.view == nil {
		epoch := t.group.epoch
		switch {
		case t.worker.current != t:
			epoch = 0 // long over
		case t.group.size == 1: // nobody to agree with, so it was not numbered
			t.group.epoch++
			epoch++
		}
		x.view = t.group.tasks.Epoch(x.ctx, epoch)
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
	t.worker.mu.Lock()
	leftBehind := t.worker.current != t
	t.worker.mu.Unlock()
	if leftBehind {
		return errEnded // it would overwrite the next attempt's state
	}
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
