package dispatch

import (
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// A Submission is one call of Map, Stream or Submit.
type Submission struct {
	Terms   protocol.Terms
	Version func() (string, error) // of the function; nil keeps its tasks out of the journal
	Length  int                    // tasks in all, if known beforehand
	Prefer  int
	Retries int
	Pinned  bool

	// deliver gets ended tasks, or the error that refuses them all. It runs on
	// the dispatcher's goroutine and must not block.
	deliver   func([]Ended, error)
	spare     chan []Ended // delivered, read and free to fill again
	estimate  atomic.Int64 // of one task's time; zero if unknown
	single    bool         // those of one function share a batch, and so its leases
	withdrawn bool
	batch     *schedule.Batch[attempt]
	open      int
	ended     []Ended
}

// A Bundle is consecutive tasks of a submission, packed as a lease carries
// them, so that the dispatcher allocates nothing for each task.
type Bundle struct {
	Submission *Submission
	First      int         // the index of the first
	IDs        []rundir.ID // as identity.Of gives them, until the bundle is added
	Originals  any         // the submitter's, for its own use
	Inputs     wire.Writer
	ends       []int // of each task's part of Inputs
}

// Append makes a task of what was just written to Inputs.
func (b *Bundle) Append(id rundir.ID) {
	b.IDs, b.ends = append(b.IDs, id), append(b.ends, len(b.Inputs))
}

func (b *Bundle) inputs(from, to int) []byte {
	if from == 0 {
		return b.Inputs[:b.ends[to-1]]
	}
	return b.Inputs[b.ends[from-1]:b.ends[to-1]]
}

// An attempt is what the scheduler's spans are cut from.
type attempt struct {
	*Bundle
	number int
	alone  bool // it may have crashed an earlier launch
}

type span = schedule.Span[attempt]

// Ended is how one task of a bundle ended.
type Ended struct {
	Bundle          *Bundle
	At              int // in the bundle
	Value           []byte
	Started         int64 // Unix nanoseconds
	Took            time.Duration
	Attempts, Group int32
	Rank            int32
	Outcome         rundir.Outcome
	Resumed         bool
	Detail          *Detail // nil if it would be empty
}

// Detail is what most tasks lack.
type Detail struct {
	Error               string
	Host                string // of a resumed task
	Output, ErrorOutput rundir.Text
}

func (e *Ended) ID() rundir.ID  { return e.Bundle.IDs[e.At] }
func (e *Ended) Index() int     { return e.Bundle.First + e.At }
func (e *Ended) InputSize() int { return len(e.Bundle.inputs(e.At, e.At+1)) }

func (e *Ended) fail(outcome rundir.Outcome, message string) {
	if e.Detail == nil {
		e.Detail = new(Detail)
	}
	e.Outcome, e.Detail.Error = outcome, message
}
