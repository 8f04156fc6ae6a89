package result

import (
	"fmt"
	"testing"
)

func TestParse(t *testing.T) {
	fields, err := Parse([]byte(`{"z": 1.50, "fit": {"ok": true, "note": "NaN \" inf"}, "a": NaN, "b": -Infinity, "id": 12345678901234567890}` + "\n"))
	const want = `[{z 1.50} {fit.ok true} {fit.note NaN " inf} {a <nil>} {b -Inf} {id 12345678901234567890}]`
	if got := fmt.Sprint(fields); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for _, text := range []string{`1`, `[1]`, `{"a": }`, `{"a": 1} {"a": 2}`, `{a: 1}`} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a": {"b": [nan]}, "c": "\u0041"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if fields, err := Parse(text); err != nil && fields != nil {
			t.Errorf("%q passed the check and then gave %v", text, err)
		}
	})
}
