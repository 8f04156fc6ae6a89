package machine

import (
	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// A choice is an operation's kernel.
type choice struct {
	kernel vector.Kernel
	affine bool // it applies to a·x + b
}

type choices [graph.Ops]choice

func choicesFrom(k *vector.Set) *choices {
	return &choices{
		graph.Abs:         {k.Abs, true},
		graph.Sign:        {k.Sign, true},
		graph.Ramp:        {k.Ramp, true},
		graph.Square:      {k.Square, true},
		graph.Sqrt:        {k.Sqrt, true},
		graph.Recip:       {k.Recip, true},
		graph.RecipOrZero: {k.RecipOrZero, true},
		graph.Exp:         {k.Exp, true},
		graph.Expm1:       {k.Expm1, true},
		graph.Decay:       {k.Decay, true},
		graph.Tanh:        {k.Tanh, true},
		graph.Log:         {k.Log, true},
		graph.LogOrFloor:  {k.LogOrFloor, true},
		graph.Log1p:       {k.Log1p, true},
		graph.Sin:         {k.SinCos, true},
		graph.Cos:         {k.SinCos, true},
		graph.Erf:         {k.Erf, true},
		graph.Lgamma:      {k.Lgamma, true},
		graph.Digamma:     {k.Digamma, true},
		graph.MulSign:     {k.MulSign, false},
		graph.Mul:         {k.Mul, false},
		graph.Max:         {k.Max, false},
		graph.Less:        {k.Less, false},
		graph.LessEqual:   {k.LessEqual, false},
		graph.Equal:       {k.Equal, false},
		graph.Logistic:    {k.Logistic, false},
		graph.Select:      {k.Select, false},
		graph.Linear:      {k.Linear, false},
		graph.Sum:         {k.Dots, false},
		graph.SumLog:      {k.SumLog, true},
		graph.SumLog1p:    {k.SumLog1p, true},
		graph.SumSoftplus: {k.SumSoftplus, false},
		graph.Dot:         {k.Dots, false},
		graph.Gather:      {k.Gather, false},
		graph.Scatter:     {k.Scatter, false},
		graph.Cumulative:  {cumulative, false},
		graph.Remaining:   {remaining, false},
	}
}

// Cost estimates the nanoseconds that the value and gradient of a program take for each row, in AVX2.
func Cost(p *graph.Program) (cost float64) {
	for _, n := range p.Nodes {
		if n.Axis != graph.Rows {
			continue
		}
		switch n.Op {
		case graph.Exp, graph.Expm1, graph.Recip, graph.Sqrt, graph.Log, graph.LogOrFloor, graph.Log1p, graph.Gather:
			cost += 0.6
		case graph.Sin, graph.Cos, graph.Tanh, graph.InvLogit, graph.Softplus:
			cost += 1.2
		case graph.Erf, graph.Lgamma:
			cost += 6
		case graph.Pow, graph.LogRising:
			cost += 60
		default:
			cost += 0.08
		}
	}
	return cost
}

// oneByOne is the kernel of an operation that has none of its own.
func oneByOne(f graph.Function) vector.Kernel {
	return func(a *vector.Args) {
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
	}
}

func cumulative(a *vector.Args) { graph.Accumulate(a.Dst, a.X[:a.N]) }

func remaining(a *vector.Args) { graph.AccumulateBack(a.Dst, a.X[:a.N], a.Y[:a.N]) }

func copyValues(a *vector.Args) { copy(a.Dst, a.X) }

func clearValues(a *vector.Args) { clear(a.Dst) }
