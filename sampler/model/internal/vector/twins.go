package vector

import (
	"math"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/special"
)

var twins = Set{
	Abs:         func(a *Args) { unary(a, math.Abs) },
	Sign:        func(a *Args) { unary(a, Sign) },
	Ramp:        func(a *Args) { unary(a, func(x float64) float64 { return max(x, 0) }) },
	Square:      func(a *Args) { unary(a, func(x float64) float64 { return x * x }) },
	Sqrt:        func(a *Args) { unary(a, math.Sqrt) },
	Recip:       func(a *Args) { unary(a, func(x float64) float64 { return 1 / x }) },
	RecipOrZero: func(a *Args) { unary(a, RecipOrZero) },
	Exp:         func(a *Args) { unary(a, math.Exp) },
	Expm1:       func(a *Args) { unary(a, math.Expm1) },
	Decay:       func(a *Args) { unary(a, Decay) },
	Tanh:        func(a *Args) { unary(a, math.Tanh) },
	Log:         func(a *Args) { unary(a, math.Log) },
	LogOrFloor:  func(a *Args) { unary(a, LogOrFloor) },
	Log1p:       func(a *Args) { unary(a, math.Log1p) },
	Erf:         func(a *Args) { unary(a, math.Erf) },
	Lgamma:      func(a *Args) { unary(a, special.Lgamma) },
	Digamma:     func(a *Args) { unary(a, special.Digamma) },
	SinCos:      sinCos,

	Mul:       func(a *Args) { binary(a, func(x, y float64) float64 { return x * y }) },
	MulSign:   func(a *Args) { binary(a, MulSign) },
	Max:       func(a *Args) { binary(a, func(x, y float64) float64 { return max(x, y) }) },
	Less:      func(a *Args) { binary(a, func(x, y float64) float64 { return Truth(x < y) }) },
	LessEqual: func(a *Args) { binary(a, func(x, y float64) float64 { return Truth(x <= y) }) },
	Equal:     func(a *Args) { binary(a, func(x, y float64) float64 { return Truth(x == y) }) },
	Logistic:  func(a *Args) { binary(a, Logistic) },

	Select: choose,
	Linear: linear,

	SumLog:      func(a *Args) { total(a, math.Log) },
	SumLog1p:    func(a *Args) { total(a, math.Log1p) },
	SumSoftplus: sumSoftplus,
	Dots:        func(a *Args) { dots(a, a.X) },
	MulDots: func(a *Args) {
		binary(a, func(x, y float64) float64 { return x * y })
		dots(a, a.Dst)
	},

	Gather:  gather,
	Scatter: scatter,
}

func unary(a *Args, f func(float64) float64) {
	scale, shift := *a.A, *a.B
	for i, x := range a.X[:a.N] {
		a.Dst[i] = f(scale*x + shift)
	}
}

func binary(a *Args, f func(x, y float64) float64) {
	for i, x := range a.X[:a.N] {
		a.Dst[i] = f(x, a.Y[i])
	}
}

func sinCos(a *Args) {
	for i, x := range a.X[:a.N] {
		a.Dst[i], a.Y[i] = math.Sincos(*a.A*x + *a.B)
	}
}

func total(a *Args, f func(float64) float64) {
	sum := 0.0
	for _, x := range a.X[:a.N] {
		sum += f(*a.A*x + *a.B)
	}
	*a.Total += sum
}

func sumSoftplus(a *Args) {
	sum := 0.0
	for i, x := range a.X[:a.N] {
		sum += max(x, 0) + math.Log1p(a.Y[i])
	}
	*a.Total += sum
}

func choose(a *Args) {
	for i, x := range a.X[:a.N] {
		a.Dst[i] = Select(x, a.Y[i], a.Z[i])
	}
}

func linear(a *Args) {
	for i := 0; i < a.N; i += 4 {
		s0, s1, s2, s3 := *a.B, *a.B, *a.B, *a.B
		for _, t := range a.Terms {
			c, v := *t.C, (*[4]float64)(t.V[i:])
			s0, s1, s2, s3 = s0+c*v[0], s1+c*v[1], s2+c*v[2], s3+c*v[3]
		}
		*(*[4]float64)(a.Dst[i:]) = [4]float64{s0, s1, s2, s3}
	}
}

func dots(a *Args, x []float64) {
	x, sum := x[:a.N], 0.0
	for _, v := range x {
		sum += v
	}
	*a.Total += sum
	for _, t := range a.Terms {
		v, even, odd := t.V[:len(x)], 0.0, 0.0
		for i := 1; i < len(x); i += 2 {
			even, odd = even+x[i-1]*v[i-1], odd+x[i]*v[i]
		}
		if last := len(x) - 1; last%2 == 0 {
			even += x[last] * v[last]
		}
		*t.C += even + odd
	}
}

func gather(a *Args) {
	for i, element := range a.Index.Rows {
		a.Dst[i] = a.X[element]
	}
}

func scatter(a *Args) {
	for i, element := range a.Index.Rows {
		a.Dst[element] += a.X[i]
	}
}
