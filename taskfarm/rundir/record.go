package rundir

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"syscall"
	"time"
)

// An ID names a task by its function, its input, and how often that input came
// before; not by its position, so that an edited list resumes correctly.
type ID [16]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText writes the ID in hexadecimal.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return fmt.Errorf("%q is not a task ID", text)
	}
	_, err := hex.Decode(id[:], text)
	return err
}

// An Outcome is how a task ended.
type Outcome byte

// The numbers are part of the journal's format.
const (
	Done      Outcome = 0
	Failed    Outcome = 1
	TimedOut  Outcome = 2
	Cancelled Outcome = 3
	SetAside  Outcome = 4 // it crashed the job when it ran alone
)

func (o Outcome) String() string {
	if o > SetAside {
		return fmt.Sprintf("outcome %d", byte(o))
	}
	return [...]string{"done", "failed", "timed out", "cancelled", "set aside"}[o]
}

// A Record is a *Launch, *Dependency, *Start, *Finish, *Steal, *Checkpoint or *Stop.
type Record interface{ kind() kind }

// A Launch opens the records of one start or resume of a run.
type Launch struct {
	Time      time.Time
	Args      []string
	Hosts     []string // by rank
	GroupSize int
	JobID     string // SLURM's, if any
}

// A Dependency is something that the results rest on.
type Dependency struct{ Name, Digest string }

// A Start says that a task was handed to a group.
type Start struct {
	ID           ID
	Index, Group int
	Time         time.Time
}

// A Finish says how a task ended. The last one for an ID counts.
type Finish struct {
	ID                  ID
	Function            string
	Index               int // position in its batch, in that launch
	Outcome             Outcome
	Attempts            int
	Group               int
	Rank                int // the leader's, or that of the member that failed
	Host                string
	Started             time.Time
	Duration            time.Duration
	Error               string
	Value               []byte // encoded
	Output, ErrorOutput Text
}

// A Steal says that group To took Count tasks from the queue of group From.
type Steal struct {
	Time            time.Time
	From, To, Count int
}

// A Checkpoint says that a task saved its state.
type Checkpoint struct{ ID ID }

// A Stop says why a launch ended. It is written only once every rank has
// answered, so a launch without one crashed or is still going.
type Stop struct {
	Time     time.Time
	Reason   string
	Signal   syscall.Signal
	Complete bool // the program ran to its end, whatever tasks failed
	Error    string
}

// StopFor returns the record of a launch that ends now with err, which may be nil.
func StopFor(err error) *Stop {
	stop := &Stop{Time: time.Now(), Reason: "finished", Complete: err == nil}
	if stopped, ok := errors.AsType[*Stopped](err); ok {
		stop.Reason, stop.Signal = stopped.Reason, stopped.Signal
	} else if err != nil {
		stop.Reason, stop.Error = "error", err.Error()
	}
	return stop
}

// Stopped is the error of a launch that ended before its work did.
type Stopped struct {
	Reason string
	Signal syscall.Signal // SIGUSR1 if time ran out; zero for a failure such as a full disk
	Cause  error          `cbor:"-"` // why the run's context ended, if that stopped it
}

func (s *Stopped) Error() string { return s.Reason }
func (s *Stopped) Unwrap() error { return s.Cause }

// Is makes a stop count as a cancellation.
func (s *Stopped) Is(target error) bool { return target == context.Canceled }
