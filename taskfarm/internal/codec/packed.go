package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

// A packed slice is one CBOR byte string. Element by element, an array inside a
// struct would take a hundred times as long.
type packed[E uint16 | uint32 | uint64] []E

func (p packed[E]) MarshalBinary() ([]byte, error) {
	if p != nil && len(p) == 0 {
		return []byte{0}, nil // less than an element: empty, but not nil
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(p))), len(p)*int(unsafe.Sizeof(E(0)))), nil
}

func (p *packed[E]) UnmarshalBinary(data []byte) error {
	size := int(unsafe.Sizeof(E(0)))
	if *p = nil; len(data)%size != 0 && len(data) != 1 {
		return fmt.Errorf("%d bytes are not a row of %d-byte numbers", len(data), size)
	}
	if len(data) > 0 {
		*p = make([]E, len(data)/size)
		copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(*p))), len(*p)*size), data)
	}
	return nil
}

var packedBySize = map[uintptr]reflect.Type{
	2: reflect.TypeFor[packed[uint16]](), 4: reflect.TypeFor[packed[uint32]](), 8: reflect.TypeFor[packed[uint64]](),
}

// twin returns a type with t's memory layout in which slices of numbers are
// packed. It leaves alone what reflection cannot rebuild: maps, embedded and
// unexported fields, and a type inside itself.
func twin(t reflect.Type, within map[reflect.Type]bool) reflect.Type {
	if within[t] || marshalsItself(t) {
		return t
	}
	within[t] = true
	defer delete(within, t)
	switch t.Kind() {
	case reflect.Slice:
		if p := packedBySize[t.Elem().Size()]; p != nil && isNumber(t.Elem()) && !marshalsItself(t.Elem()) {
			return p
		}
		return reflect.SliceOf(twin(t.Elem(), within))
	case reflect.Array:
		return reflect.ArrayOf(t.Len(), twin(t.Elem(), within))
	case reflect.Pointer:
		return reflect.PointerTo(twin(t.Elem(), within))
	case reflect.Struct:
		var fields []reflect.StructField
		for f := range t.Fields() {
			if f.Anonymous || !f.IsExported() {
				return t
			}
			f.Type = twin(f.Type, within)
			fields = append(fields, f)
		}
		return reflect.StructOf(fields)
	}
	return t
}

var twins sync.Map

func twinOf(t reflect.Type) reflect.Type {
	known, ok := twins.Load(t)
	if !ok {
		known, _ = twins.LoadOrStore(t, twin(t, map[reflect.Type]bool{}))
	}
	return known.(reflect.Type)
}

// disguise returns pointer as a pointer to its type's twin.
func disguise(pointer reflect.Value) any {
	return reflect.NewAt(twinOf(pointer.Type().Elem()), pointer.UnsafePointer()).Interface()
}

// Marshal encodes a value whose type is known only at run time.
func Marshal(v any) ([]byte, error) {
	if v == nil {
		return nil, fmt.Errorf("nil has no type")
	}
	t := reflect.TypeOf(v)
	if err := Lossless(t); err != nil {
		return nil, err
	}
	pointer := reflect.New(t)
	pointer.Elem().Set(reflect.ValueOf(v))
	var data bytes.Buffer
	err := wire.MarshalTo(&data, disguise(pointer))
	return data.Bytes(), err
}

// Unmarshal reads what Marshal wrote into the variable that pointer points to.
func Unmarshal(data []byte, pointer any) error {
	p := reflect.ValueOf(pointer)
	if p.Kind() != reflect.Pointer || p.IsNil() {
		return fmt.Errorf("%T does not point to a variable", pointer)
	}
	return wire.Unmarshal(data, disguise(p))
}
