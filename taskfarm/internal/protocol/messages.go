package protocol

import (
	"encoding/binary"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Terms are what the tasks of one submission have in common.
type Terms struct {
	Function  string
	GroupSize int
	Timeout   time.Duration
}

// An Assignment is one task of a lease.
type Assignment struct {
	Terms     *Terms
	ID        rundir.ID
	Input     []byte
	PeerInput *[]byte // nil if the peers get Input
	Attempt   int
}

const (
	newTerms = 1 << iota
	hasPeerInput
)

// Write appends a to a lease whose previous task had the terms last.
func (a *Assignment) Write(w *wire.Writer, last *Terms) {
	var flags byte
	if a.Terms != last {
		flags |= newTerms
	}
	if a.PeerInput != nil {
		flags |= hasPeerInput
	}
	w.Byte(flags)
	if flags&newTerms != 0 {
		w.String(a.Terms.Function)
		w.Int(int64(a.Terms.GroupSize))
		w.Int(int64(a.Terms.Timeout))
	}
	w.Raw(a.ID[:])
	w.Int(int64(a.Attempt))
	w.Bytes(a.Input)
	if flags&hasPeerInput != 0 {
		w.Bytes(*a.PeerInput)
	}
}

// Read replaces a with the next task of its lease.
func (a *Assignment) Read(r *wire.Reader) {
	flags := r.Byte()
	if flags&newTerms != 0 {
		a.Terms = &Terms{r.String(""), int(r.Int()), time.Duration(r.Int())}
	}
	copy(a.ID[:], r.Raw(len(a.ID)))
	a.Attempt, a.Input, a.PeerInput = int(r.Int()), r.Bytes(), nil
	if flags&hasPeerInput != 0 {
		a.PeerInput = new(r.Bytes())
	}
	check(r.Err)
}

// A Status is how one attempt ended. Where members differ, the greatest counts.
type Status byte

const (
	Done      Status = iota
	Bystander        // failed because a fellow member had
	Failed
	TimedOut
	Interrupted // by a stop or a cancellation, so neither done nor failed
)

// BlobSize is the size from which a value travels alone, and is never copied.
const BlobSize = 64 << 10

// A Result is one attempt's entry in a report.
type Result struct {
	Status        Status
	InBlob        bool // Value is the sender's oldest unclaimed Blob
	Started, Took time.Duration
	Value         []byte
	Rank          int // where it failed
	Error         string
}

const inBlob = 0x80

func (r *Result) Write(w *wire.Writer) {
	if r.InBlob {
		w.Byte(byte(r.Status) | inBlob)
	} else {
		w.Byte(byte(r.Status))
	}
	w.Fixed(int64(r.Started))
	w.Int(int64(r.Took))
	w.Bytes(r.Value)
	if r.Status != Done {
		w.Int(int64(r.Rank))
		w.String(r.Error)
	}
}

func (r *Result) Read(from *wire.Reader) {
	flags := from.Byte()
	r.Status, r.InBlob = Status(flags&^inBlob), flags&inBlob != 0
	r.Started, r.Took, r.Value = time.Duration(from.Fixed()), time.Duration(from.Int()), from.Bytes()
	if r.Rank, r.Error = 0, ""; r.Status != Done {
		r.Rank, r.Error = int(from.Int()), from.String("")
	}
	check(from.Err)
}

// A Request is what a running task asks of the dispatcher. If it has a Reply
// tag, two messages come back under it: an error's text or nothing, then data.
type Request struct {
	Data   []byte
	ID     rundir.ID // of the task, or of a shared value
	Stream byte      // 0 for output, 1 for error output
	Reply  int
}

const trailerSize = len(rundir.ID{}) + 1 + 4

// Encode puts the other fields after Data, which so need not move.
func (r Request) Encode() []byte {
	data := append(append(r.Data, r.ID[:]...), r.Stream)
	return binary.LittleEndian.AppendUint32(data, uint32(r.Reply))
}

// DecodeRequest reads what Encode wrote.
func DecodeRequest(data []byte) Request {
	n := len(data) - trailerSize
	return Request{data[:n:n], rundir.ID(data[n:]), data[len(data)-5], int(binary.LittleEndian.Uint32(data[len(data)-4:]))}
}
