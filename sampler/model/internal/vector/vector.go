// Package vector holds the kernels that gradients run on. A kernel does one operation on a block of
// values that fits the first-level cache; its twin is the same operation in plain Go, which is both the
// reference in tests and the implementation on processors that have no generated code.
//
// Kernels trade generality for short loops: they work in whole granules, so every slice must have the
// length Room gives, and what lies past the first N values of a result is unspecified. Sums count
// exactly N values.
package vector

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
)

//go:generate go run ./gen -width 4 -out avx2_amd64.s -stubs avx2_amd64.go -table avx2_table_amd64.go -pkg vector
//go:generate go run ./gen -width 8 -out avx512_amd64.s -stubs avx512_amd64.go -table avx512_table_amd64.go -pkg vector

// Granule is the number of values that kernels handle at a time.
const Granule = 16

// Round returns n rounded up to whole granules.
func Round(n int) int { return (n + Granule - 1) / Granule * Granule }

// Room returns the length of a slice into which kernels may write n values. Runs start anywhere, so
// their last granule can overshoot.
func Room(n int) int { return Round(n) + Granule }

// Args are a kernel's operands. They are laid out once and reused, so scalars are held by address.
type Args struct {
	N            int
	Dst, X, Y, Z []float64
	A, B         *float64
	Total        *float64
	Terms        []Term
	Index        *Index

	// Ahead, unless nil, is the first of N values that generated kernels ask into the cache as they work,
	// so that memory is busy while the processor is. Gather and Scatter do not.
	Ahead *float64
}

// A Term pairs a vector with a scalar: its coefficient in Linear, its running total in Dots.
type Term struct {
	V []float64
	C *float64
}

// A Kernel is one operation. Dst may be the same slice as any operand.
type Kernel func(*Args)

// A Set is every kernel at one width.
type Set struct {
	// Dst = f(A·X + B). Decay is exp(−|x|), Ramp is max(x, 0), and RecipOrZero is 0 at 0. LogOrFloor is
	// Floor at 0. Exp and Decay are exact for an argument within a rounding error of theirs; they give 0
	// below 2⁻¹⁰²², and Exp may overflow a factor √2 early.
	Abs, Sign, Ramp, Square, Sqrt, Recip, RecipOrZero Kernel
	Exp, Expm1, Decay, Tanh, Log, LogOrFloor, Log1p   Kernel
	Erf, Lgamma, Digamma                              Kernel // the last two are within 10⁻¹⁴ near their zeros
	SinCos                                            Kernel // the sine goes to Dst and the cosine to Y

	// Dst = f(X, Y). MulSign is X·Sign(Y). Comparisons give 0 or 1.
	// Logistic is 1/(1 + exp(−X)), given Y = Decay(X).
	Mul, MulSign, Max, Less, LessEqual, Equal, Logistic Kernel

	Select Kernel // Dst = Y where X is not 0, and Z elsewhere
	Linear Kernel // Dst = B + Σ C·V over Terms

	SumLog      Kernel // Total += Σ log(A·X + B)
	SumLog1p    Kernel // Total += Σ log1p(A·X + B), none negative, with Dst as scratch
	SumSoftplus Kernel // Total += Σ log(1 + exp(X)), given Y = Decay(X)
	Dots        Kernel // Total += Σ X, and C += X·V for each of up to MaxDots Terms
	MulDots     Kernel // Mul, and then Dots of Dst

	Gather  Kernel // Dst[i] = X[Index[i]]; Dst and X must differ
	Scatter Kernel // Dst[Index[i]] += X[i]; Dst and X must differ
}

// MaxDots is the most terms that Dots takes.
const MaxDots = 5

// Floor stands for log 0 where it must survive multiplication by 0, as in 0·log 0 and 0^b.
const Floor = -1e300

var sets = sync.OnceValue(func() map[int]*Set {
	sets := native()
	sets[1] = &twins
	return sets
})

// Widths lists, in rising order, how many values this processor can take at a time; 1 means plain Go.
func Widths() []int { return slices.Sorted(maps.Keys(sets())) }

// Width returns the greatest of Widths.
func Width() int { return slices.Max(Widths()) }

// ForWidth returns the kernels of the given width, or the widest for 0.
func ForWidth(width int) (*Set, error) {
	if set := sets()[cmp.Or(width, Width())]; set != nil {
		return set, nil
	}
	return nil, fmt.Errorf("this processor has no vector kernels of width %d", width)
}
