package taskfarm

import (
	"cmp"
	"fmt"
	"maps"
	"sync"

	"github.com/taskfarm-hpc/farm/internal/executable"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/codec"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/identity"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/worker"
)

// A Func is a function that every rank knows by name.
type Func[In, Out any] struct {
	definition
	seed uint64
	in   codec.Codec[In]
	out  codec.Codec[Out]
}

type definition struct {
	name    string
	version func() (string, error) // nil for tasks that the journal must not keep

	identified, reduced bool // In has Identity, ForPeers
}

// A DefineOption changes a function's definition.
type DefineOption func(*definition)

// Version states which version of a function this is. A resume refuses results
// of another version; by default, any rebuild of the program makes one.
func Version(version string) DefineOption {
	return func(d *definition) { d.version = func() (string, error) { return version, nil } }
}

// Define makes fn known to the farm. Call it at package level, so that it runs
// on every rank. It panics if the name is taken, or if In or Out could not be
// encoded without loss.
//
// Two methods of In have a meaning. Identity() string stands for the input in
// the task's ID, so that other fields may change between launches. ForPeers() In
// gives the input for the group's members other than the leader.
func Define[In, Out any](name string, fn func(*Task, In) (Out, error), options ...DefineOption) *Func[In, Out] {
	in, inErr := codec.For[In]()
	out, outErr := codec.For[Out]()
	if err := cmp.Or(inErr, outErr); err != nil {
		panic(fmt.Sprintf("taskfarm.Define(%q): %v", name, err))
	}
	f := &Func[In, Out]{definition: definition{name: name, version: executable.Hash}, seed: identity.Seed(name), in: in, out: out}
	_, f.identified = method[identified](new(In))
	_, f.reduced = method[reduced[In]](new(In))
	for _, option := range options {
		option(&f.definition)
	}
	type values struct {
		in  In
		out Out
	}
	register(name, func(c *worker.Call) ([]byte, error) {
		v, ok := c.Scratch.(*values)
		if !ok {
			v = new(values)
			c.Scratch = v
		}
		*v = values{}
		if err := in.Decode(c.Input, &v.in); err != nil {
			return nil, fmt.Errorf("cannot decode the input: %w", err)
		}
		var failure error
		c.Begin()
		v.out, failure = fn(asTask(c.Task), v.in)
		c.End()
		if !c.Task.Leads() {
			return nil, failure
		}
		value, err := out.Encode(&v.out, &c.Buffer)
		if err != nil {
			return nil, cmp.Or(failure, fmt.Errorf("cannot encode the result: %w", err))
		}
		return value, failure
	})
	return f
}

// Decode returns the result that a journal record holds. A task that never
// returned, because it panicked or was cancelled, has the zero value.
func (f *Func[In, Out]) Decode(value []byte) (out Out, err error) {
	if len(value) > 0 {
		err = f.out.Decode(value, &out)
	}
	return out, err
}

var registry = struct {
	sync.Mutex
	functions map[string]worker.Function
}{functions: map[string]worker.Function{}}

func register(name string, fn worker.Function) {
	registry.Lock()
	defer registry.Unlock()
	if registry.functions[name] != nil {
		panic(fmt.Sprintf("taskfarm.Define(%q): the name is taken", name))
	}
	registry.functions[name] = fn
}

// A run knows only the functions defined before it. One defined later, on rank
// 0, would work in-process and fail under MPI.
func definedFunctions() map[string]worker.Function {
	registry.Lock()
	defer registry.Unlock()
	return maps.Clone(registry.functions)
}
