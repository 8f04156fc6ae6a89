package taskfarm

import (
	"bytes"
	"fmt"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/identity"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

type (
	identified      interface{ Identity() string }
	reduced[In any] interface{ ForPeers() In }
)

// An encoder packs inputs into bundles.
type encoder[In, Out any] struct {
	*Func[In, Out]
	scratch bytes.Buffer
}

// method finds an interface on *in or on in itself.
func method[Interface, In any](in *In) (Interface, bool) {
	if m, ok := any(in).(Interface); ok {
		return m, true
	}
	m, ok := any(*in).(Interface)
	return m, ok
}

// identify returns the ID of an input's first occurrence, given its encoding.
func (e *encoder[In, Out]) identify(in *In, encoded []byte) ID {
	if e.identified {
		m, _ := method[identified](in)
		encoded = []byte(m.Identity())
	}
	return identity.Of(e.seed, encoded)
}

// pack adds a task to b, which also keeps the input for the task's result.
func (e *encoder[In, Out]) pack(b *dispatch.Bundle, input In) error {
	if b.Originals == nil {
		b.Originals = new(make([]In, 0, cap(b.IDs)))
	}
	originals := b.Originals.(*[]In)
	*originals = append(*originals, input)
	in := &(*originals)[len(b.IDs)]
	encoded, err := e.in.Encode(in, &e.scratch)
	id := e.identify(in, encoded)
	b.Inputs.Bytes(encoded)
	if b.Submission.Terms.Reduced && err == nil {
		m, _ := method[reduced[In]](in)
		encoded, err = e.in.Encode(new(m.ForPeers()), &e.scratch)
		b.Inputs.Bytes(encoded)
	}
	if err != nil {
		return fmt.Errorf("%s: cannot encode input %d: %w", e.name, b.First+len(b.IDs), err)
	}
	b.Append(id)
	return nil
}

func original[In any](t *dispatch.Ended) In { return (*t.Bundle.Originals.(*[]In))[t.At] }

// Identifier returns a function that gives inputs the IDs that a run would, if
// it were given them in the same order. It needs no farm.
func (f *Func[In, Out]) Identifier() func(In) ID {
	e := encoder[In, Out]{Func: f}
	var counter identity.Counter
	var in In
	return func(input In) ID {
		var encoded []byte
		if in = input; !e.identified {
			encoded, _ = e.in.Encode(&in, &e.scratch) // a run refuses such an input, so any ID will do
		}
		return counter.Next(e.identify(&in, encoded))
	}
}

// unpack decodes an ended task into out, and returns the task's failure.
func (f *Func[In, Out]) unpack(t *dispatch.Ended, out *Out) *TaskError {
	var err error
	switch {
	case len(t.Value) >= protocol.BlobSize: // it travelled alone
		err = f.out.Adopt(t.Value, out)
	case len(t.Value) > 0:
		err = f.out.Decode(t.Value, out)
	}
	if t.Outcome == rundir.Done && err == nil {
		return nil
	}
	failure := &TaskError{Function: f.name, Index: t.Index(), ID: t.ID(), Rank: int(t.Rank), Kind: t.Outcome}
	if t.Outcome == rundir.Done {
		failure.Kind, failure.Message = rundir.Failed, "cannot decode the result: "+err.Error()
	} else {
		failure.Message = t.Detail.Error
	}
	if t.InputSize() <= 100 {
		failure.Input = fmt.Sprintf("%+v", original[In](t))
	}
	return failure
}

// A Result is one ended task of a stream.
type Result[In, Out any] struct {
	Index   int // of the input
	Input   In
	Value   Out  // what the function returned, also beside an error
	Resumed bool // it ended in an earlier launch

	ID       ID
	Attempts int
	Group    int
	Host     string
	Started  time.Time
	Duration time.Duration
	// The last attempt's output can be read until Run returns.
	Output, ErrorOutput rundir.Text
}

func describe[In, Out any](d *dispatch.Dispatcher, t *dispatch.Ended, r *Result[In, Out]) {
	*r = Result[In, Out]{
		Index: t.Index(), Input: original[In](t), Resumed: t.Resumed, ID: t.ID(), Attempts: int(t.Attempts),
		Group: int(t.Group), Host: d.Host(t), Started: time.Unix(0, t.Started), Duration: t.Took,
	}
	if t.Detail != nil {
		r.Output, r.ErrorOutput = t.Detail.Output, t.Detail.ErrorOutput
	}
}
