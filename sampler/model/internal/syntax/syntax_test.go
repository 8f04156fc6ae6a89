package syntax

import (
	"strings"
	"testing"
)

var trees = map[string]string{
	"-x^2":                  "(negate (^ x 2))",
	"2^-x^2":                "(^ 2 (negate (^ x 2)))",
	"a^b^c":                 "(^ a (^ b c))",
	"a**2":                  "(^ a 2)",
	"a - b - c":             "(- (- a b) c)",
	"a/b*c":                 "(* (/ a b) c)",
	"-a*b + +c":             "(+ (* (negate a) b) c)",
	"2^-1*3":                "(* (^ 2 (negate 1)) 3)",
	"1e-3 + .5 − 2.E+2":     "(- (+ 0.001 0.5) 200)",
	"Sepal.Length*`a b`":    "(* Sepal.Length a b)",
	"z[county] + f() + α":   "(+ (+ z[county] (f)) α)",
	"a < 1 or b and c == 2": "(or (< a 1) (and b (== c 2)))",
	"not a > 1 && !b":       "(and (not (> a 1)) (not b))",
	"not + and*or":          "(+ not (* and or))",
	`site != "B"`:           `(!= site "B")`,
	"(a < b) == c":          "(== (< a b) c)",
}

func TestPrecedence(t *testing.T) {
	for source, want := range trees {
		e, err := Parse(source)
		if err != nil || e.String() != want {
			t.Errorf("%s parses as %v, %v; want %s", source, e, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for source, want := range map[string]string{
		"":                       "the expression ends",
		"a +":                    "the expression ends",
		"2x":                     `expected an operator, but found "x" at character 2`,
		"f(a, b":                 `expected ")"`,
		"z[a, b]":                `expected "]"`,
		"`a":                     "nothing closes the `",
		"f(sd = 1)":              "arguments have no names",
		"0 < x < 1":              "do not chain",
		"é % 2":                  "'%' (put backticks around a column name that holds it) at character 3",
		"1e999":                  "fits 64 bits",
		strings.Repeat("(", 999): "nests more than",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s gives %v, want %s", source, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for source := range trees {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		e, err := Parse(source)
		if err != nil {
			return
		}
		if again, err := Parse(e.Source); err != nil || again.String() != e.String() {
			t.Errorf("%q is %v, but its own source %q is %v, %v", source, e, e.Source, again, err)
		}
	})
}
