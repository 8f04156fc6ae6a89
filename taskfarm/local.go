package taskfarm

import "context"

// A Local is a value that each rank sets up for itself, such as a loaded model
// or a connection.
type Local[T any] struct {
	name  string
	setUp func(ctx context.Context, rank int) (any, error)
}

// DefineLocal declares a Local. Each rank calls setUp once, when one of its
// tasks first asks; ctx lasts for the run. If setUp fails or outlasts
// [Config.StartTimeout], the run stops with an error that names the rank. A
// value that is an io.Closer is closed when the run ends.
func DefineLocal[T any](name string, setUp func(ctx context.Context, rank int) (T, error)) *Local[T] {
	return &Local[T]{name, func(ctx context.Context, rank int) (any, error) { return setUp(ctx, rank) }}
}

// Get returns this rank's value.
func (l *Local[T]) Get(t *Task) (T, error) {
	value, err := t.inner.Local(l, l.name, l.setUp)
	typed, _ := value.(T) // zero beside an error
	return typed, err
}
