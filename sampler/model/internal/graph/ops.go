package graph

import (
	"math"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/special"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

// An Op is what a node computes.
type Op uint8

// Leaves.
const (
	Const  Op = iota
	Input     // the unconstrained parameters, from coordinate Ref
	Table     // Tables[Ref]
	Column    // a column of data
	Index     // a column of data whose values are elements of an axis
	Total     // a fixed sum over all rows, worked out beforehand
	Ones

	// Operations that change the axis, or mix its elements.

	Sum
	Gather
	Scatter
	Element
	Pack       // a vector of scalar arguments
	Cumulative // running sums, of which only differences may be used
	Remaining  // the reverse pass of Cumulative, given also its argument
	Position   // where the first argument stands in the second, a sorted table

	// Operations on one element at a time.

	Add
	Mul
	Div // of fixed nodes; others multiply by Recip
	Pow // with a fixed exponent
	Max
	Less
	LessEqual
	Equal
	Select
	Keep // its argument, shielded from rearrangement
	Abs
	Sign
	Ramp
	Floor
	Square
	Sqrt
	Recip
	RecipOrZero
	Exp
	Expm1
	Decay
	Log
	LogOrFloor
	Log1p
	Sin
	Cos
	Tanh
	Erf
	InvLogit
	Logistic
	Softplus
	Lgamma
	Digamma
	LogRising
	LogPhi
	LogGammaP
	LogGammaQ
	LogBetaI
	Slope // of LogGammaP, LogGammaQ or LogBetaI: Ref is 3·Op plus the argument

	// Fused forms, which Lower makes.

	MulAdd      // x·y + z, of scalars
	MulSign     // x·Sign(y)
	Linear      // b, c₁, v₁, c₂, v₂, …
	Dot         // Sum of a product
	SumLog      // Sum of Log, of a·x + b
	SumLog1p    // likewise of Log1p, of what is never negative
	SumSoftplus // of x, given also Decay(x)

	Ops // the number of operations
)

// A Function computes one element. It ignores the arguments that its operation does not take.
type Function func(x, y, z float64) float64

func one(f func(float64) float64) Function { return func(x, _, _ float64) float64 { return f(x) } }

func two(f func(x, y float64) float64) Function {
	return func(x, y, _ float64) float64 { return f(x, y) }
}

var functions = [Ops]Function{
	Add:         func(x, y, _ float64) float64 { return x + y },
	Mul:         func(x, y, _ float64) float64 { return x * y },
	MulAdd:      func(x, y, z float64) float64 { return x*y + z },
	Div:         func(x, y, _ float64) float64 { return x / y },
	Pow:         two(math.Pow),
	Max:         func(x, y, _ float64) float64 { return max(x, y) },
	Less:        func(x, y, _ float64) float64 { return vector.Truth(x < y) },
	LessEqual:   func(x, y, _ float64) float64 { return vector.Truth(x <= y) },
	Equal:       func(x, y, _ float64) float64 { return vector.Truth(x == y) },
	Select:      vector.Select,
	Keep:        func(x, _, _ float64) float64 { return x },
	Abs:         one(math.Abs),
	Sign:        one(vector.Sign),
	Ramp:        func(x, _, _ float64) float64 { return max(x, 0) },
	Floor:       one(math.Floor),
	Square:      func(x, _, _ float64) float64 { return x * x },
	Sqrt:        one(math.Sqrt),
	Recip:       func(x, _, _ float64) float64 { return 1 / x },
	RecipOrZero: one(vector.RecipOrZero),
	Exp:         one(math.Exp),
	Expm1:       one(math.Expm1),
	Decay:       one(vector.Decay),
	Log:         one(math.Log),
	LogOrFloor:  one(vector.LogOrFloor),
	Log1p:       one(math.Log1p),
	Sin:         one(math.Sin),
	Cos:         one(math.Cos),
	Tanh:        one(math.Tanh),
	Erf:         one(math.Erf),
	InvLogit:    func(x, _, _ float64) float64 { return vector.Logistic(x, vector.Decay(x)) },
	Logistic:    two(vector.Logistic),
	Softplus:    func(x, _, _ float64) float64 { return max(x, 0) + math.Log1p(vector.Decay(x)) },
	Lgamma:      one(special.Lgamma),
	Digamma:     one(special.Digamma),
	LogRising:   two(special.LogRising),
	LogPhi:      one(special.LogPhi),
	LogGammaP:   two(special.LogGammaP),
	LogGammaQ:   two(special.LogGammaQ),
	LogBetaI:    special.LogBetaI,
}

// Function returns what n computes for each element, or nil if it does not work that way.
func (n *Node) Function() Function {
	if n.Op != Slope {
		return functions[n.Op]
	}
	f, which := functions[n.Ref/3], n.Ref%3
	return func(x, y, z float64) float64 {
		args := [3]float64{x, y, z}
		return special.Slope(func(v float64) float64 {
			args[which] = v
			return f(args[0], args[1], args[2])
		}, args[which])
	}
}
