package machine

import (
	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// A choice is an operation's kernel, with the nanoseconds it takes for each value in AVX2.
type choice struct {
	kernel vector.Kernel
	cost   float64
	affine bool // it applies to a·x + b
}

const (
	cheap  = 0.1
	costly = 0.7
	serial = 30.0
)

func choices(k *vector.Set) map[graph.Op]choice {
	return map[graph.Op]choice{
		graph.Abs:         {k.Abs, cheap, true},
		graph.Sign:        {k.Sign, cheap, true},
		graph.Ramp:        {k.Ramp, cheap, true},
		graph.Square:      {k.Square, cheap, true},
		graph.Sqrt:        {k.Sqrt, costly, true},
		graph.Recip:       {k.Recip, costly / 2, true},
		graph.RecipOrZero: {k.RecipOrZero, costly / 2, true},
		graph.Exp:         {k.Exp, costly, true},
		graph.Expm1:       {k.Expm1, costly, true},
		graph.Decay:       {k.Decay, costly, true},
		graph.Tanh:        {k.Tanh, 2 * costly, true},
		graph.Log:         {k.Log, 2 * costly, true},
		graph.LogOrFloor:  {k.LogOrFloor, 2 * costly, true},
		graph.Log1p:       {k.Log1p, 2 * costly, true},
		graph.Sin:         {k.SinCos, 2 * costly, true},
		graph.Cos:         {k.SinCos, 2 * costly, true},
		graph.Erf:         {k.Erf, 4 * costly, true},
		graph.Lgamma:      {k.Lgamma, 6 * costly, true},
		graph.Digamma:     {k.Digamma, 4 * costly, true},
		graph.MulSign:     {k.MulSign, cheap, false},
		graph.Mul:         {k.Mul, cheap, false},
		graph.Max:         {k.Max, cheap, false},
		graph.Less:        {k.Less, cheap, false},
		graph.LessEqual:   {k.LessEqual, cheap, false},
		graph.Equal:       {k.Equal, cheap, false},
		graph.Logistic:    {k.Logistic, costly / 2, false},
		graph.Select:      {k.Select, cheap, false},
		graph.Linear:      {k.Linear, cheap, false},
		graph.Sum:         {k.Dots, cheap, false},
		graph.SumLog:      {k.SumLog, 3 * cheap, true},
		graph.SumLog1p:    {k.SumLog1p, 2 * cheap, true},
		graph.SumSoftplus: {k.SumSoftplus, 2 * cheap, false},
		graph.Dot:         {k.Dots, cheap, false},
		graph.Gather:      {k.Gather, 2 * cheap, false},
		graph.Scatter:     {k.Scatter, 2 * cheap, false},
		graph.Cumulative:  {cumulative, costly, false},
		graph.Remaining:   {remaining, costly, false},
	}
}

// oneByOne is the kernel of an operation that has none of its own.
func oneByOne(f graph.Function) choice {
	return choice{cost: serial, kernel: func(a *vector.Args) {
		x, y, z := a.X[:a.N], a.Y, a.Z
		if y == nil {
			y = x
		}
		if z == nil {
			z = x
		}
		for i := range x {
			a.Dst[i] = f(x[i], y[i], z[i])
		}
	}}
}

func cumulative(a *vector.Args) { graph.Accumulate(a.Dst, a.X[:a.N]) }

func remaining(a *vector.Args) { graph.AccumulateBack(a.Dst, a.X[:a.N], a.Y[:a.N]) }

func copyValues(a *vector.Args) { copy(a.Dst, a.X) }

func clearValues(a *vector.Args) { clear(a.Dst) }
