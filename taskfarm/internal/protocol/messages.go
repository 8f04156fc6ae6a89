package protocol

import (
	"encoding/binary"
	"time"
	"unsafe"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Terms are what the tasks of one submission have in common.
type Terms struct {
	Function  string
	GroupSize int
	Timeout   time.Duration
	Reduced   bool // each input is followed by the one for the leader's peers
}

// A Section is a part of a lease: tasks with the same terms and attempt number.
type Section struct {
	Terms
	Attempt int
	IDs     []rundir.ID
	Inputs  wire.Reader
}

const idSize = len(rundir.ID{})

// Write appends s to a lease.
func (s *Section) Write(w *wire.Writer) {
	w.String(s.Function)
	w.Int(int64(s.GroupSize))
	w.Int(int64(s.Timeout))
	w.Bool(s.Reduced)
	w.Int(int64(s.Attempt))
	w.Bytes(unsafe.Slice(&s.IDs[0][0], len(s.IDs)*idSize))
	w.Bytes(s.Inputs.Data)
}

// ReadSection returns the next section of a lease, whose memory it keeps.
func ReadSection(r *wire.Reader) *Section {
	s := &Section{Terms: Terms{r.String(""), int(r.Int()), time.Duration(r.Int()), r.Bool()}, Attempt: int(r.Int())}
	ids := r.Bytes()
	s.Inputs.Data = r.Bytes()
	check(r.Err)
	s.IDs = unsafe.Slice((*rundir.ID)(ids), len(ids)/idSize)
	return s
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

const trailerSize = idSize + 1 + 4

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
