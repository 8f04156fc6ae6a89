package rundir

import (
	"fmt"
	"os"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

// A record is its kind and its fields. The two that come with every task are
// packed by hand; the others are CBOR maps, which can gain fields.
type kind byte

func (*Launch) kind() kind     { return 'L' }
func (*Dependency) kind() kind { return 'D' }
func (*Start) kind() kind      { return 'S' }
func (*Finish) kind() kind     { return 'F' }
func (*Steal) kind() kind      { return 'T' }
func (*Checkpoint) kind() kind { return 'C' }
func (*Stop) kind() kind       { return 'X' }

func encodeRecord(w *wire.Writer, record Record) {
	w.Byte(byte(record.kind()))
	switch r := record.(type) {
	case *Start:
		w.Raw(r.ID[:])
		w.Int(int64(r.Index))
		w.Int(int64(r.Group))
		w.Int(r.Time.UnixNano())
	case *Finish:
		w.Raw(r.ID[:])
		w.String(r.Function)
		w.Byte(byte(r.Outcome))
		w.Int(int64(r.Attempts))
		w.Int(int64(r.Group))
		w.Int(int64(r.Rank))
		w.String(r.Host)
		w.String(r.Error)
		r.Output.encode(w)
		r.ErrorOutput.encode(w)
		w.Int(int64(r.Index))
		w.Int(r.Started.UnixNano())
		w.Int(int64(r.Duration))
		w.Bytes(r.Value)
	default:
		body, err := wire.Marshal(record)
		if err != nil {
			panic(err) // the record types are all plain data
		}
		w.Bytes(body)
	}
}

// A decoder reuses its Start and Finish, and their values alias its input.
type decoder struct {
	output *os.File
	start  Start
	finish Finish
}

func (d *decoder) next(r *wire.Reader) (Record, error) {
	k := kind(r.Byte())
	switch k {
	case d.start.kind():
		s := &d.start
		copy(s.ID[:], r.Raw(len(s.ID)))
		s.Index, s.Group, s.Time = int(r.Int()), int(r.Int()), time.Unix(0, r.Int())
		return s, r.Err
	case d.finish.kind():
		f := &d.finish
		copy(f.ID[:], r.Raw(len(f.ID)))
		f.Function, f.Outcome = r.String(f.Function), Outcome(r.Byte())
		f.Attempts, f.Group, f.Rank = int(r.Int()), int(r.Int()), int(r.Int())
		f.Host, f.Error = r.String(f.Host), r.String(f.Error)
		f.Output, f.ErrorOutput = decodeText(r, d.output), decodeText(r, d.output)
		f.Index, f.Started, f.Duration = int(r.Int()), time.Unix(0, r.Int()), time.Duration(r.Int())
		f.Value = r.Bytes()
		return f, r.Err
	}
	for _, record := range []Record{new(Steal), new(Checkpoint), new(Launch), new(Dependency), new(Stop)} {
		if record.kind() == k {
			return record, wire.Unmarshal(r.Bytes(), record)
		}
	}
	return nil, fmt.Errorf("unknown kind of record %q", byte(k))
}
