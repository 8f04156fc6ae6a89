package codec

import (
	"cmp"
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

func marshalsItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case *big.Int, interface {
		cbor.Marshaler
		cbor.Unmarshaler
	}, interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}:
		return true
	}
	return false
}

// Lossless checks that every part of t survives CBOR.
func Lossless(t reflect.Type) error { return lossless(t, t.String(), map[reflect.Type]bool{}) }

// path names t in errors.
func lossless(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	if marshalsItself(t) {
		return ownMarshaler(t, path)
	}
	if marshalsOneWay(t) {
		return fmt.Errorf("%s has a method to marshal or to unmarshal itself, and needs both or neither", path)
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer, reflect.Uintptr:
		return fmt.Errorf("%s is a %s, which means nothing in another process", path, t.Kind())
	case reflect.Interface:
		return fmt.Errorf("%s is an interface, and would lose its value's type", path)
	case reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("%s is complex: inside another type, use two floats", path)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return lossless(t.Elem(), path, seen)
	case reflect.Map:
		return cmp.Or(lossless(t.Key(), "a key of "+path, seen), lossless(t.Elem(), path, seen))
	case reflect.Struct:
		return losslessFields(t, path, seen, map[string]bool{})
	}
	return nil
}

// ownMarshaler refuses a struct that only inherits its marshalling, as one that
// embeds time.Time does: its other fields would be dropped.
func ownMarshaler(t reflect.Type, path string) error {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		switch {
		case !f.Anonymous || !marshalsItself(pointee(f.Type)):
		case t.NumField() > 1:
			return fmt.Errorf("%s embeds %s, whose encoding would stand for the whole: give that field a name", path, f.Type)
		case pointee(f.Type) != t:
			return ownMarshaler(pointee(f.Type), path+"."+f.Name)
		}
	}
	return nil
}

// marshalsOneWay reports whether t would be written in one form and read in another.
func marshalsOneWay(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case cbor.Marshaler, cbor.Unmarshaler, encoding.BinaryMarshaler, encoding.BinaryUnmarshaler:
		return !marshalsItself(t)
	}
	return false
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// Embedded structs are flattened, so they share their parent's set of names.
func losslessFields(t reflect.Type, path string, seen map[reflect.Type]bool, names map[string]bool) error {
	for f := range t.Fields() {
		tag := cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json"))
		name, _, _ := strings.Cut(tag, ",")
		field, key := path+"."+f.Name, cmp.Or(name, f.Name)
		var err error
		switch {
		case f.Name == "_" || f.Tag.Get("cbor") == "-":
		case tag == "-":
			err = fmt.Errorf(`%s is tagged json:"-" and would be lost; if that is meant, tag it cbor:"-"`, field)
		case names[key]:
			err = fmt.Errorf("%s has the name of another field, and one would be lost", field)
		case f.Anonymous && name == "" && pointee(f.Type).Kind() == reflect.Struct && (f.IsExported() || f.Type.Kind() == reflect.Struct):
			names[key] = true
			err = losslessFields(pointee(f.Type), field, seen, names)
		case !f.IsExported():
			err = fmt.Errorf(`%s is unexported and would be lost; if that is meant, tag it cbor:"-"`, field)
		default:
			names[key] = true
			err = lossless(f.Type, field, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
