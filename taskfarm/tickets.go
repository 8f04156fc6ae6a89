package taskfarm

import (
	"bytes"
	"fmt"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/codec"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/identity"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

type (
	identified      interface{ Identity() string }
	reduced[In any] interface{ ForPeers() In }
)

// An encoder turns inputs into tickets. It takes memory in blocks that double,
// so one input costs little and millions cost few allocations.
type encoder[In, Out any] struct {
	*Func[In, Out]
	identified, reduced bool
	scratch             bytes.Buffer
	tickets             []dispatch.Ticket
	inputs              []In
	space               []byte
	count               int
}

const (
	blockTasks = 128
	blockBytes = 16 << 10
)

func (f *Func[In, Out]) encoder() *encoder[In, Out] {
	e := &encoder[In, Out]{Func: f}
	_, e.identified = method[identified](new(In))
	_, e.reduced = method[reduced[In]](new(In))
	return e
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

func (e *encoder[In, Out]) ticket(s *dispatch.Submission, input In) (*dispatch.Ticket, error) {
	if len(e.tickets) == 0 {
		n := min(e.count+1, blockTasks)
		e.tickets, e.inputs = make([]dispatch.Ticket, n), make([]In, n)
	}
	t, in := &e.tickets[0], &e.inputs[0]
	e.tickets, e.inputs = e.tickets[1:], e.inputs[1:]
	*in = input
	encoded, err := e.in.Encode(in, &e.scratch)
	if err != nil {
		return nil, e.unencodable(err)
	}
	t.Submission, t.Index, t.Original, t.Input, t.ID = s, e.count, in, e.keep(encoded), e.identify(in, encoded)
	if e.reduced && s.Terms.GroupSize != 1 {
		m, _ := method[reduced[In]](in)
		if encoded, err = e.in.Encode(new(m.ForPeers()), &e.scratch); err != nil {
			return nil, e.unencodable(err)
		}
		t.Detail = &dispatch.Detail{PeerInput: new(e.keep(encoded))}
	}
	e.count++
	return t, nil
}

func (e *encoder[In, Out]) unencodable(err error) error {
	return fmt.Errorf("%s: cannot encode input %d: %w", e.name, e.count, err)
}

func (e *encoder[In, Out]) keep(data []byte) []byte {
	if len(data) > blockBytes/8 {
		e.tickets = nil // a block stays in memory as a whole, so it must not gather large inputs
		return codec.Clone(data)
	}
	if len(data) > len(e.space) {
		e.space = make([]byte, min(len(data)*(e.count+1), blockBytes))
	}
	kept := e.space[:len(data):len(data)]
	e.space = e.space[copy(kept, data):]
	return kept
}

// Identifier returns a function that gives inputs the IDs that a run would, if
// it were given them in the same order. It needs no farm.
func (f *Func[In, Out]) Identifier() func(In) ID {
	e := f.encoder()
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

// unpack decodes an ended ticket into out, and returns the task's failure.
func (f *Func[In, Out]) unpack(t *dispatch.Ticket, out *Out) *TaskError {
	var err error
	switch {
	case len(t.Value) >= protocol.BlobSize: // it travelled alone
		err = f.out.Adopt(t.Value, out)
	case len(t.Value) > 0:
		err = f.out.Decode(t.Value, out)
	}
	t.Value = nil // its block of tickets may live on
	if t.Outcome == rundir.Done && err == nil {
		return nil
	}
	failure := &TaskError{Function: f.name, Index: t.Index, ID: t.ID, Rank: int(t.Rank), Kind: t.Outcome}
	if t.Outcome == rundir.Done {
		failure.Kind, failure.Message = rundir.Failed, "cannot decode the result: "+err.Error()
	} else {
		failure.Message = t.Detail.Error
	}
	if len(t.Input) <= 100 {
		failure.Input = fmt.Sprintf("%+v", *t.Original.(*In))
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

func describe[In, Out any](d *dispatch.Dispatcher, t *dispatch.Ticket, r *Result[In, Out]) {
	*r = Result[In, Out]{
		Index: t.Index, Input: *t.Original.(*In), Resumed: t.Resumed, ID: t.ID, Attempts: int(t.Attempts),
		Group: int(t.Group), Host: d.Host(t), Started: time.Unix(0, t.Started), Duration: t.Took,
	}
	if t.Detail != nil {
		r.Output, r.ErrorOutput = t.Detail.Output, t.Detail.ErrorOutput
	}
}
