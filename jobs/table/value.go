package table

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Typed is a cell as a user typed it. It is written as a number if it plainly is one:
// 1e-3 is, and 007 is not.
type Typed string

// A kind is a value's type. Each kind can hold the ones before it.
type kind uint8

const (
	missing kind = iota
	boolean
	integer
	float
	text
	nested // text that is JSON
)

// A value is one cell of a format that has types.
type value struct {
	kind    kind
	number  float64 // up to float
	integer int64   // up to integer
	text    string  // for a number, its own spelling if it has one
}

func integerValue(n int64) value { return value{kind: integer, number: float64(n), integer: n} }

func unsignedValue(n uint64) value {
	if n > math.MaxInt64 {
		return value{kind: text, text: strconv.FormatUint(n, 10)}
	}
	return integerValue(int64(n))
}

func booleanValue(b bool) value {
	return value{kind: boolean, number: float64(count(b)), integer: int64(count(b))}
}

// typedValue keeps as text whatever a number would not give back.
func typedValue(s string) value {
	digits := strings.TrimLeft(s, "+-")
	x, err := strconv.ParseFloat(s, 64)
	switch {
	case err != nil, strings.Trim(digits, "0123456789+-.eE") != "", len(digits) > 1 && digits[0] == '0' && digits[1]-'0' < 10:
	case !allDigits(digits):
		return value{kind: float, number: x, text: s}
	default:
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return value{kind: integer, number: x, integer: n, text: s}
		}
	}
	return value{kind: text, text: s}
}

func valueOf(cell any) (value, error) {
	switch c := cell.(type) {
	case nil:
		return value{}, nil
	case string:
		return value{kind: text, text: c}, nil
	case Typed:
		if c == "" {
			return value{}, nil
		}
		return typedValue(string(c)), nil
	case json.Number:
		return typedValue(string(c)), nil
	case bool:
		return booleanValue(c), nil
	case int:
		return integerValue(int64(c)), nil
	case int64:
		return integerValue(c), nil
	case uint64:
		return unsignedValue(c), nil
	case float64:
		return value{kind: float, number: c}, nil
	}
	encoded, err := json.Marshal(cell)
	if err != nil {
		return value{}, fmt.Errorf("a %T cannot be written: %w", cell, err)
	}
	var plain any
	if encoded[0] == '[' || encoded[0] == '{' || json.Unmarshal(encoded, &plain) != nil {
		return value{kind: nested, text: string(encoded)}, nil
	}
	if _, isNumber := plain.(float64); isNumber {
		plain = json.Number(encoded)
	}
	return valueOf(plain)
}

// String spells a number at full precision.
func (v value) String() string {
	switch {
	case v.text != "" || v.kind == missing || v.kind >= text:
		return v.text
	case v.kind == boolean:
		return strconv.FormatBool(v.integer != 0)
	case v.kind == integer:
		return strconv.FormatInt(v.integer, 10)
	case math.IsInf(v.number, 1):
		return "Inf"
	case math.Abs(v.number) >= 1e-4 && math.Abs(v.number) < 1e16:
		return strconv.FormatFloat(v.number, 'f', -1, 64)
	}
	return strconv.FormatFloat(v.number, 'g', -1, 64)
}
