package taskfarm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// ErrReleased is the error of a call on an object that has been released.
var ErrReleased = errors.New("the object has been released")

// A Class makes hosted objects: values of type State that live on one group,
// one on each member, and are never encoded or moved. Their calls are not kept
// in the run folder, so a resumed program makes them again.
type Class[In, State any] struct{ create *Func[call[In], struct{}] }

// An Object is rank 0's handle on a hosted object.
type Object[State any] struct {
	farm      *Farm
	key       objectKey
	placement Option
	created   *Future[struct{}]

	mu       sync.Mutex
	released bool
}

// A Method is a function of a hosted object and an input.
type Method[State, In, Out any] struct{ fn *Func[call[In], Out] }

type objectKey int64

type call[In any] struct {
	Object objectKey
	Input  In
}

// hosted is an object where it lives.
type hosted struct {
	inUse sync.Mutex
	state any
	err   error // why it could not be made
}

func (h *hosted) Close() error {
	if closer, ok := h.state.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func unrecorded(d *definition) { d.version = nil }

// DefineClass is [Define] for a constructor. State is usually a pointer.
func DefineClass[In, State any](name string, create func(*Task, In) (State, error)) *Class[In, State] {
	return &Class[In, State]{Define(name, func(t *Task, c call[In]) (struct{}, error) {
		state, err := create(t, c.Input)
		h := &hosted{err: err}
		if err == nil {
			h.state = state
		}
		t.inner.State().Store(c.Object, h)
		return struct{}{}, err
	}, unrecorded)}
}

// DefineMethod is [Define] for a function that may change its object.
func DefineMethod[State, In, Out any](name string, fn func(*Task, State, In) (Out, error)) *Method[State, In, Out] {
	return &Method[State, In, Out]{Define(name, func(t *Task, c call[In]) (out Out, _ error) {
		value, _ := t.inner.State().Load(c.Object)
		h, ok := value.(*hosted)
		switch {
		case !ok:
			return out, errors.New("the object was never made")
		case h.err != nil:
			return out, fmt.Errorf("the object could not be made: %w", h.err)
		case !h.inUse.TryLock():
			return out, errors.New("a call that timed out is still using the object")
		}
		defer h.inUse.Unlock()
		state, _ := h.state.(State) // a nil interface stays nil
		return fn(t, state, c.Input)
	}, unrecorded)}
}

var release = Define("taskfarm.release", func(t *Task, key objectKey) (struct{}, error) {
	if h, ok := t.inner.State().LoadAndDelete(key); ok {
		return struct{}{}, h.(*hosted).Close()
	}
	return struct{}{}, nil
}, unrecorded)

// New starts to make an object, on the next group in turn or the preferred one,
// and returns at once. Calls may follow straight away.
func (c *Class[In, State]) New(ctx context.Context, f *Farm, input In, options ...Option) *Object[State] {
	o := &Object[State]{farm: f, key: objectKey(f.objects.Add(1) - 1)}
	chosen := dispatch.Submission{Prefer: schedule.AnyGroup}
	for _, option := range options {
		option(&chosen)
	}
	if chosen.Prefer == schedule.AnyGroup {
		chosen.Prefer = int(o.key)
	}
	o.placement = func(s *dispatch.Submission) {
		// A retry would come after later calls, so there are none.
		s.Terms.GroupSize, s.Prefer, s.Pinned, s.Retries = chosen.Terms.GroupSize, chosen.Prefer, true, 0
	}
	o.created = c.create.Submit(ctx, f, call[In]{o.key, input}, append(slices.Clip(options), o.placement)...)
	return o
}

// Wait returns when the object has been made, with the constructor's error.
func (o *Object[State]) Wait() error {
	_, err := o.created.Wait()
	return err
}

// Call queues a call. An object's calls run one at a time, in the order they
// were made. Of the options, only Timeout applies.
func (m *Method[State, In, Out]) Call(ctx context.Context, o *Object[State], input In, options ...Option) *Future[Out] {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.released {
		return newFuture[Out]().fail(ErrReleased)
	}
	return m.fn.Submit(ctx, o.farm, call[In]{o.key, input}, append(slices.Clip(options), o.placement)...)
}

// Release waits for the calls made so far, and frees the object. If its State
// is an io.Closer, it is closed.
func (o *Object[State]) Release(ctx context.Context) error {
	o.mu.Lock()
	already := o.released
	o.released = true
	o.mu.Unlock()
	if already {
		return ErrReleased
	}
	_, err := release.Submit(ctx, o.farm, o.key, o.placement).Wait()
	return err
}
