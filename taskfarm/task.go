package taskfarm

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"unsafe"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/codec"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/worker"
)

// A Task is a running function's handle on the farm, valid until it returns.
type Task struct{ inner worker.Task }

// asTask wraps without allocating, and keeps the fields of worker.Task private.
func asTask(t *worker.Task) *Task { return (*Task)(unsafe.Pointer(t)) }

// Context ends when the task times out or is cancelled, when a fellow member
// fails, or when the run stops. A task that returns an error because of a stop
// has not failed: it stays pending. It carries the values of Run's context.
func (t *Task) Context() context.Context { return t.inner.Context() }

// Group returns the communicator of the ranks that run this task.
func (t *Task) Group() *comm.Comm { return t.inner.Group() }

// GroupIndex returns the group's number, from 0.
func (t *Task) GroupIndex() int { return t.inner.GroupIndex() }

// ID returns the task's ID.
func (t *Task) ID() ID { return t.inner.ID }

// Attempt returns 1 the first time, and one more for each retry.
func (t *Task) Attempt() int { return t.inner.Attempt }

// Seed returns a random seed that depends on the task's ID alone.
func (t *Task) Seed() uint64 { return binary.LittleEndian.Uint64(t.inner.ID[8:]) }

// Progress reports how far the task has come, from 0 to 1. It is cheap.
func (t *Task) Progress(fraction float64) { t.inner.Progress(fraction) }

// Output returns a stream to rank 0, which keeps it in the run folder or, if
// there is none, prints it to standard error. Writes block if they outrun that.
func (t *Task) Output() io.Writer { return t.inner.Output(0) }

// ErrorOutput is like Output, and is kept apart from it.
func (t *Task) ErrorOutput() io.Writer { return t.inner.Output(1) }

// Checkpoint stores the leader's state for a retry or a resume, and returns
// when it is on disk. It still works after the task's context has ended. On the
// other members it does nothing.
func (t *Task) Checkpoint(state any) error {
	if !t.inner.Leads() {
		return nil
	}
	data, err := codec.Marshal(state)
	if err != nil {
		return fmt.Errorf("cannot checkpoint: %w", err)
	}
	return t.inner.Checkpoint(data)
}

// Restore decodes the last checkpoint into the variable that state points to,
// and reports whether there was one. It is a collective: every member calls it,
// and gets the same state. As in encoding/json, a map that state already holds
// keeps its entries.
func (t *Task) Restore(state any) (found bool, err error) {
	var data []byte
	if t.inner.Leads() {
		if data, err = t.inner.Restore(); err != nil {
			return false, err
		}
	}
	if group := t.Group(); group.Size() > 1 {
		if data, err = group.Broadcast(0, data); err != nil {
			return false, err
		}
	}
	if len(data) == 0 {
		return false, nil
	}
	return true, codec.Unmarshal(data, state)
}
