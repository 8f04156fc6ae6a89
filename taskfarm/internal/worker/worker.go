// Package worker is the part of the farm that runs on every rank.
//
// Two goroutines share a Worker. The runner runs tasks one after another. The
// receiver takes orders, so that a recall, a cancellation or a stop is answered
// however long the current task takes.
package worker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Settings are what a Worker needs besides its links.
type Settings struct {
	Functions    map[string]Function
	Grace        time.Duration // for a task that has timed out to return
	StartTimeout time.Duration
}

// A Worker is one rank's share of a run.
type Worker struct {
	Settings
	links *protocol.Links
	ctx   context.Context // ends when the run stops
	stop  context.CancelCauseFunc
	wake  chan struct{}
	asks  atomic.Uint32
	state sync.Map // what lasts from task to task

	mu        sync.Mutex
	groups    map[int]*group
	leases    backlog
	joined    *section // to run as a peer
	current   *Task
	cause     error // why the current task was interrupted
	cancelled map[rundir.ID]bool
	reporter
	account     protocol.Account
	activeSince time.Duration // zero while idle
	stopped     bool
	exited      bool
}

var (
	errCancelled  = &protocol.Stopped{Reason: "the task was cancelled"}
	errPeerFailed = errors.New("another member of the group failed")
)

// Serve works until the dispatcher says Exit. When ctx ends it asks for a stop.
// A task that is still running at Exit is left behind.
func Serve(ctx context.Context, links *protocol.Links, settings Settings) {
	w := &Worker{
		Settings: settings, links: links, wake: make(chan struct{}, 1),
		groups: map[int]*group{}, cancelled: map[rundir.ID]bool{},
	}
	w.ctx, w.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { w.Halt(context.Cause(ctx)) })()
	listening, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	go w.run()
	for m := range links.Orders.Listen(listening) {
		if m.Tag == protocol.Exit {
			break
		}
		w.obey(m)
	}
	w.exit()
}

func (w *Worker) obey(m comm.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch m.Tag {
	case protocol.Lease:
		w.onLease(m.Data)
	case protocol.Recall:
		w.onRecall()
	case protocol.Cancel:
		w.onCancel(protocol.Unmarshal[[]rundir.ID](m.Data))
	case protocol.Join:
		w.onJoin(m.Data)
	case protocol.Abort:
		w.onAbort(protocol.Unmarshal[protocol.Epoch](m.Data))
	case protocol.Forget:
		sharedValues.Delete(sharedKey{w.links.Run, rundir.ID(m.Data)})
	case protocol.Stop:
		w.onStop(new(protocol.Unmarshal[protocol.Stopped](m.Data)))
		w.tell(protocol.Alive, nil)
	}
}

func (w *Worker) tell(tag int, data []byte) {
	if !w.exited {
		protocol.Post(w.links.Reports, 0, tag, data)
	}
}

func (w *Worker) rouse() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Worker) onLease(lease []byte) {
	for r := (wire.Reader{Data: lease}); r.More(); {
		w.leases.add(w.bind(protocol.ReadSection(&r)))
	}
	if w.stopped {
		w.giveBack(w.leases.count)
	}
	w.rouse()
}

func (w *Worker) onCancel(ids []rundir.ID) {
	for _, id := range ids {
		w.cancelled[id] = true
	}
	if t := w.current; t != nil && w.cancelled[t.ID] {
		w.interrupt(errCancelled)
		t.abortPeers()
	}
}

// Halt asks the dispatcher to stop the run, and ends this rank's tasks at once.
func (w *Worker) Halt(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped {
		w.tell(protocol.Halt, protocol.Marshal(protocol.AsStopped(cause)))
		w.onStop(cause)
	}
}

func (w *Worker) onStop(cause error) {
	w.stopped = true
	w.stop(cause)
	w.giveBack(w.leases.count)
}

func (w *Worker) exit() {
	w.mu.Lock()
	idle := w.current == nil
	w.goIdle()
	w.mu.Unlock()
	if idle {
		w.closeState()
	}
	forgetShared(w.links.Run)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.tell(protocol.Accounts, protocol.Marshal(w.account))
	w.exited = true
	w.rouse()
}
