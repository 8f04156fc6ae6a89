// Package codec turns users' values into bytes and back, without loss.
//
// Values are canonical CBOR, with one exception for speed: a number, string or
// slice of numbers that stands alone is its own little-endian memory. That is
// what lets a large array cross the network without a copy. Inside another
// value, such a slice is that memory as a byte string.
package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

type form byte

const (
	cborForm form = iota
	numberForm
	stringForm
	sliceForm
)

// A Codec encodes values of one type.
type Codec[T any] struct {
	form form
	size int // of a number or an element
}

// For returns T's codec, or says which part of T would be lost.
func For[T any]() (Codec[T], error) {
	switch t := reflect.TypeFor[T](); {
	case marshalsItself(t):
		return Codec[T]{}, Lossless(t)
	case isNumber(t):
		return Codec[T]{numberForm, int(t.Size())}, nil
	case t.Kind() == reflect.String:
		return Codec[T]{stringForm, 1}, nil
	case t.Kind() == reflect.Slice && isNumber(t.Elem()) && !marshalsItself(t.Elem()):
		return Codec[T]{sliceForm, int(t.Elem().Size())}, nil
	default:
		return Codec[T]{}, Lossless(t)
	}
}

func isNumber(t reflect.Type) bool {
	return reflect.Int <= t.Kind() && t.Kind() <= reflect.Complex128 && t.Kind() != reflect.Uintptr
}

// Encode returns v's bytes. They may be v's own memory or scratch's, so use or
// copy them before either changes.
func (c Codec[T]) Encode(v *T, scratch *bytes.Buffer) ([]byte, error) {
	switch p := unsafe.Pointer(v); c.form {
	case numberForm:
		return unsafe.Slice((*byte)(p), c.size), nil
	case stringForm:
		s := *(*string)(p)
		return unsafe.Slice(unsafe.StringData(s), len(s)), nil
	case sliceForm:
		s := *(*[]byte)(p)
		return unsafe.Slice(unsafe.SliceData(s), len(s)*c.size), nil
	}
	scratch.Reset()
	err := wire.MarshalTo(scratch, disguise(reflect.ValueOf(v)))
	return scratch.Bytes(), err
}

// Decode sets *v, which must be zero, from a copy of data.
func (c Codec[T]) Decode(data []byte, v *T) error {
	if c.form == stringForm || c.form == sliceForm {
		data = Clone(data)
	}
	return c.Adopt(data, v)
}

// Adopt is Decode for data that nothing else will use: v may keep its memory.
func (c Codec[T]) Adopt(data []byte, v *T) error {
	if c.form == cborForm {
		return Unmarshal(data, v)
	}
	if len(data) != c.size && (c.form == numberForm || len(data)%c.size != 0) {
		return fmt.Errorf("%d bytes are not a value of type %s", len(data), reflect.TypeFor[T]())
	}
	switch p := unsafe.Pointer(v); {
	case len(data) == 0:
	case c.form == numberForm:
		copy(unsafe.Slice((*byte)(p), c.size), data)
	case c.form == stringForm:
		*(*string)(p) = unsafe.String(&data[0], len(data))
	default:
		if uintptr(unsafe.Pointer(&data[0]))%uintptr(min(c.size, 8)) != 0 {
			data = Clone(data)
		}
		n := len(data) / c.size
		*(*[]byte)(p) = data[:n:n] // the header counts elements, not bytes
	}
	return nil
}

// Clone copies data to memory that is aligned for any number: Go aligns a
// block to its size's largest power of two, up to a word.
func Clone(data []byte) []byte {
	clone := make([]byte, len(data))
	copy(clone, data)
	return clone
}
