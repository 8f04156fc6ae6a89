package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// sharedValues is the process's cache, so that in-process ranks hold one copy.
var sharedValues sync.Map

type sharedKey struct {
	run    uint64
	digest rundir.ID
}

// once returns what create gave for key, calling it if this is the first use.
func once(values *sync.Map, key any, create func() (any, error)) (any, error) {
	get, ok := values.Load(key)
	if !ok {
		get, _ = values.LoadOrStore(key, sync.OnceValues(create))
	}
	return get.(func() (any, error))()
}

// Shared returns a shared value, fetching and decoding it on first use.
func (t *Task) Shared(digest rundir.ID, decode func([]byte) (any, error)) (any, error) {
	key := sharedKey{t.worker.links.Run, digest}
	value, err := once(&sharedValues, key, func() (any, error) {
		data, err := t.worker.ask(protocol.Fetch, protocol.Request{ID: digest})
		if err != nil {
			return nil, err
		}
		return decode(data)
	})
	if err != nil {
		sharedValues.Delete(key) // it may be shared again
	}
	return value, err
}

func forgetShared(run uint64) {
	for key := range sharedValues.Range {
		if key.(sharedKey).run == run {
			sharedValues.Delete(key)
		}
	}
}

// State returns what this rank keeps between tasks. Values that are io.Closers
// are closed when the run ends.
func (t *Task) State() *sync.Map { return &t.worker.state }

type (
	setUpKey struct{ owner any }
	valueKey struct{ owner any }
)

// Local returns this rank's value for owner, setting it up on first use. A
// failure stops the run: the rank would otherwise fail every task it could get.
func (t *Task) Local(owner any, name string, setUp func(ctx context.Context, rank int) (any, error)) (any, error) {
	w := t.worker
	return once(&w.state, setUpKey{owner}, func() (any, error) {
		rank := w.links.World.Rank()
		value, err := w.setUp(rank, setUp)
		if err != nil {
			err = fmt.Errorf("cannot set up %s on rank %d (%s): %w", name, rank, w.links.Hosts[rank], err)
			w.Halt(err)
			return nil, err
		}
		w.state.Store(valueKey{owner}, value)
		return value, nil
	})
}

func (w *Worker) setUp(rank int, setUp func(context.Context, int) (any, error)) (any, error) {
	limit, cancel := context.WithTimeoutCause(w.ctx, w.StartTimeout, timeout(w.StartTimeout))
	defer cancel()
	var value any
	done := make(chan error, 1)
	go func() {
		err := errGoexit
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("panic: %v", p)
			}
			done <- err
		}()
		value, err = setUp(w.ctx, rank) // what it starts may live as long as the run
	}()
	select {
	case err := <-done:
		return value, err
	case <-limit.Done():
		return nil, context.Cause(limit)
	}
}

func (w *Worker) closeState() {
	for _, value := range w.state.Range {
		if closer, ok := value.(io.Closer); ok {
			if err := closer.Close(); err != nil {
				fmt.Fprintf(os.Stderr, "taskfarm: rank %d: closing %T: %v\n", w.links.World.Rank(), value, err)
			}
		}
	}
}
