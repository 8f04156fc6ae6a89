package taskfarm

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/codec"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/identity"
)

// A Shared is a small handle on a large value. Put it in tasks' inputs.
type Shared[T any] struct {
	Digest ID // of the value
}

// Share copies value to the farm, from where each process fetches it once, when
// one of its tasks first asks. A resume in which the value of that name differs
// is refused with *[Changed].
func Share[T any](f *Farm, name string, value T) (Shared[T], error) {
	c, err := codec.For[T]()
	if err != nil {
		return Shared[T]{}, fmt.Errorf("cannot share %s: %w", name, err)
	}
	var scratch bytes.Buffer
	data, err := c.Encode(&value, &scratch)
	if err != nil {
		return Shared[T]{}, fmt.Errorf("cannot share %s: %w", name, err)
	}
	if scratch.Len() == 0 { // it is value's own memory
		data = codec.Clone(data)
	}
	s := Shared[T]{identity.Of(identity.Seed(reflect.TypeFor[T]().String()), data)}
	return s, f.dispatcher.Share(name, s.Digest, data)
}

// Get returns the value. All tasks of a process get the same one, so none may change it.
func (s Shared[T]) Get(t *Task) (T, error) {
	value, err := t.inner.Shared(s.Digest, func(data []byte) (any, error) {
		var value T
		c, err := codec.For[T]()
		if err == nil {
			err = c.Adopt(data, &value)
		}
		return value, err
	})
	typed, _ := value.(T) // zero beside an error
	return typed, err
}

// Release frees the value on every rank. Later calls of Get fail.
func (s Shared[T]) Release(f *Farm) { f.dispatcher.Release(s.Digest) }
