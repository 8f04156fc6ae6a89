package wire

import (
	"bytes"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// The encoding is canonical, since a task's ID is a hash of its input, and
// loses nothing: times keep their nanoseconds and strings any bytes.
var (
	encoding = must(cbor.EncOptions{
		Sort:       cbor.SortCoreDeterministic,
		NaNConvert: cbor.NaNConvertNone,
		InfConvert: cbor.InfConvertNone,
		Time:       cbor.TimeRFC3339Nano,
		TimeTag:    cbor.EncTagRequired,
	}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{
		MaxNestedLevels:   math.MaxUint16,
		MaxArrayElements:  math.MaxInt32,
		MaxMapPairs:       math.MaxInt32,
		UTF8:              cbor.UTF8DecodeInvalid,
		FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
	}.DecMode())
)

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err)
	}
	return mode
}

// Marshal returns v in canonical CBOR.
func Marshal(v any) ([]byte, error) { return encoding.Marshal(v) }

// MarshalTo appends v to buffer in canonical CBOR.
func MarshalTo(buffer *bytes.Buffer, v any) error { return encoding.MarshalToBuffer(v, buffer) }

// Unmarshal reads what Marshal wrote.
func Unmarshal(data []byte, v any) error { return decoding.Unmarshal(data, v) }
