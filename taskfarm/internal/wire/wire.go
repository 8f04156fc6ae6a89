// Package wire packs the fields of leases, reports and journal records. They
// number millions a second, which is too many for reflection.
package wire

import (
	"encoding/binary"
	"errors"
)

// A Writer appends fields to itself.
type Writer []byte

func (w *Writer) Byte(b byte)  { *w = append(*w, b) }
func (w *Writer) Raw(b []byte) { *w = append(*w, b...) }
func (w *Writer) Int(n int64)  { *w = binary.AppendVarint(*w, n) }

func (w *Writer) Bool(b bool) {
	if b {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Fixed is quicker than Int for a number that is seldom small.
func (w *Writer) Fixed(n int64) { *w = binary.LittleEndian.AppendUint64(*w, uint64(n)) }

func (w *Writer) Bytes(b []byte) {
	w.Int(int64(len(b)))
	w.Raw(b)
}

func (w *Writer) String(s string) {
	w.Int(int64(len(s)))
	*w = append(*w, s...)
}

var errShort = errors.New("a field is cut short")

// A Reader takes fields off the front of Data, without copying them. Once it
// has failed it returns zeros, so that callers check Err once.
type Reader struct {
	Data []byte
	Err  error
}

func (r *Reader) More() bool { return len(r.Data) > 0 }

func (r *Reader) Byte() byte {
	if b := r.Raw(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *Reader) Bool() bool { return r.Byte() != 0 }

func (r *Reader) Raw(n int) []byte {
	if n < 0 || n > len(r.Data) {
		r.Data, r.Err = nil, errShort
		return nil
	}
	b := r.Data[:n:n]
	r.Data = r.Data[n:]
	return b
}

func (r *Reader) Int() int64 {
	if len(r.Data) > 0 && r.Data[0] < 0x80 { // most fields are one byte
		b := int64(r.Data[0])
		r.Data = r.Data[1:]
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(r.Data)
	if size <= 0 {
		r.Data, r.Err = nil, errShort
		return 0
	}
	r.Data = r.Data[size:]
	return n
}

func (r *Reader) Fixed() int64 {
	if b := r.Raw(8); b != nil {
		return int64(binary.LittleEndian.Uint64(b))
	}
	return 0
}

func (r *Reader) Bytes() []byte { return r.Raw(int(r.Int())) }

// String returns the next field, reusing last if it is the same text.
func (r *Reader) String(last string) string {
	if b := r.Bytes(); string(b) != last {
		return string(b)
	}
	return last
}
