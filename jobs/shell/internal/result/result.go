// Package result reads the JSON object that a task leaves in $TASKFARM_RESULT.
package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strings"
)

// A Field is one member of the object. Those of a nested object are named outer.inner.
type Field struct {
	Name  string
	Value any // nil, bool, string, json.Number, an infinite float64, or json.RawMessage for an array
}

// Python, R and C print these though JSON has none. Strings are matched only to be skipped.
var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|(?i:-?nan\b|\bNA\b|inf(?:inity)?\b)`)

const infinity = "1e999"

// Parse returns the object's fields in the order written. NaN is read as a missing value.
func Parse(text []byte) ([]Field, error) {
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); len(text) == 0 {
		return nil, nil
	}
	if !json.Valid(text) {
		text = nonFinite.ReplaceAllFunc(text, spellFinitely)
		if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
			return nil, err
		}
	}
	if text[0] != '{' {
		return nil, errors.New(`it needs names, as in {"energy": 1.5}`)
	}
	return appendFields(nil, "", text)
}

func spellFinitely(token []byte) []byte {
	switch token[0] {
	case '"':
		return token
	case 'i', 'I':
		return []byte(infinity)
	}
	return []byte("null")
}

func appendFields(fields []Field, prefix string, object []byte) ([]Field, error) {
	in := json.NewDecoder(bytes.NewReader(object))
	_, err := in.Token()
	for err == nil && in.More() {
		var key json.Token
		var value json.RawMessage
		if key, err = in.Token(); err == nil {
			err = in.Decode(&value)
		}
		name, _ := key.(string)
		switch {
		case err != nil:
		case value[0] == '{' && strings.Count(prefix, ".") < 8:
			fields, err = appendFields(fields, prefix+name+".", value)
		default:
			fields = append(fields, Field{prefix + name, scalar(value)})
		}
	}
	return fields, err
}

func scalar(value json.RawMessage) any {
	switch c := value[0]; {
	case string(value) == infinity:
		return math.Inf(1)
	case string(value) == "-"+infinity:
		return math.Inf(-1)
	case c == '[' || c == '{':
		return value
	case c == '-' || c >= '0' && c <= '9':
		return json.Number(value)
	}
	var v any
	_ = json.Unmarshal(value, &v) // it is valid
	return v
}
