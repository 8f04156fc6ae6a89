package codec

import (
	"bytes"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func roundTrip[T any](t rapid.TB, want T) {
	t.Helper()
	c, err := For[T]()
	if err != nil {
		t.Fatal(err)
	}
	data, err := c.Encode(&want, new(bytes.Buffer))
	if err != nil {
		t.Fatal(err)
	}
	var copied, adopted T
	misaligned := append([]byte{0}, data...)[1:]
	if c.Decode(data, &copied) != nil || c.Adopt(misaligned, &adopted) != nil ||
		!reflect.DeepEqual(copied, want) || !reflect.DeepEqual(adopted, want) {
		t.Fatalf("%#v came back as %#v and %#v", want, copied, adopted)
	}
}

type Inner struct{ Weights map[string]float64 }

type sample struct {
	Inner
	Name   string
	Count  uint64
	Next   *[2]int16
	Values []float32
	Raw    []byte
}

type tree struct {
	Rows     [][]float64
	Counts   *[2][]int16
	Times    []time.Duration `json:"t,omitzero"`
	Children []tree
}

func TestArraysInsideValuesArePacked(t *testing.T) {
	leaf := tree{Rows: [][]float64{nil, {}, {0.1, math.Inf(1)}}, Counts: &[2][]int16{{-1}, {}}, Times: []time.Duration{-5}}
	roundTrip(t, tree{Rows: leaf.Rows, Children: []tree{leaf}})
	data, err := Marshal(&tree{Rows: [][]float64{make([]float64, 1000)}})
	var back tree
	if err != nil || len(data) > 8100 || Unmarshal(data, &back) != nil || len(back.Rows[0]) != 1000 {
		t.Fatalf("%d bytes, %v", len(data), err)
	}
}

func TestValuesSurvive(t *testing.T) {
	roundTrip(t, -5)
	roundTrip(t, 3*time.Second)
	roundTrip(t, complex(1, 2))
	roundTrip(t, "caf\xe9")
	roundTrip(t, []string{"caf\xe9", ""})
	roundTrip(t, []float64{math.Inf(-1), math.SmallestNonzeroFloat64, 0.1})
	roundTrip(t, []int16{1, -2, 3})
	roundTrip(t, []byte(nil))
	roundTrip(t, time.Unix(1800000000, 123456789).UTC())
	roundTrip(t, new(big.Int).Lsh(big.NewInt(1), 200))
	roundTrip(t, make([]bool, 1<<18)) // past the library's default limit
	for seed := range 200 {
		roundTrip(t, rapid.Make[sample]().Example(seed))
	}
}

func TestEqualMapsHaveEqualBytes(t *testing.T) {
	c, _ := For[map[int]bool]()
	m := map[int]bool{}
	for i := range 50 {
		m[i] = true
	}
	first, _ := c.Encode(&m, new(bytes.Buffer))
	if second, _ := c.Encode(&m, new(bytes.Buffer)); !bytes.Equal(first, second) {
		t.Fatal("the encoding depends on map order")
	}
}

type Stamped struct {
	time.Time
	A int
}

type halfway []byte

func (h halfway) MarshalBinary() ([]byte, error) { return append([]byte("v1"), h...), nil }

func TestTypesThatWouldLoseDataAreRefused(t *testing.T) {
	if _, err := For[Stamped](); err == nil {
		t.Error("a value that inherits its encoding is accepted when it stands alone")
	}
	for want, value := range map[string]any{
		".Stamped embeds":  struct{ Stamped }{},
		"both or neither":  struct{ H halfway }{},
		".b is unexported": struct{ A, b int }{},
		".C is a chan":     []struct{ C chan int }{},
		"is an interface":  map[string]any{},
		`tagged json:"-"`: struct {
			A int `json:"-"`
		}{},
		"name of another field": struct {
			Inner
			Weights int
		}{},
		"embeds time.Time": struct {
			time.Time
			A int
		}{},
	} {
		if err := Lossless(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: got %v, want %q", value, err, want)
		}
	}
}
