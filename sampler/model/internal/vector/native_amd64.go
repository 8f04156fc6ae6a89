package vector

import "golang.org/x/sys/cpu"

// native returns the generated kernels that this processor runs, by width.
func native() map[int]*Set {
	sets := map[int]*Set{}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets[4] = avx2.set()
		if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
			sets[8] = avx512.set()
		}
	}
	return sets
}

// assembly is the generated code of one width.
type assembly struct {
	abs, sign, ramp, square, sqrt, recip, recipOrZero                 Kernel
	exp, expm1, decay, tanh, erf                                      Kernel
	mul, mulSign, max, less, lessEqual, equal, logistic               Kernel
	choose, linear                                                    Kernel
	dots0, dots1, dots2, dots3, dots4, dots5                          Kernel
	mulDots0, mulDots1, mulDots2, mulDots3, mulDots4, mulDots5        Kernel
	gather, gatherSame, gatherNext, scatter, scatterSame, scatterNext Kernel

	log, log1p, lgamma, digamma, sinCos func(*Args) (done int)
	sumLog, sumLog1p, sumSoftplus       func(*Args) (added bool)
}

// set makes whole kernels of the assembly, which leaves unusual values to the twins.
func (k *assembly) set() *Set {
	dots := [MaxDots + 1]Kernel{k.dots0, k.dots1, k.dots2, k.dots3, k.dots4, k.dots5}
	mulDots := [MaxDots + 1]Kernel{k.mulDots0, k.mulDots1, k.mulDots2, k.mulDots3, k.mulDots4, k.mulDots5}
	return &Set{
		Abs: k.abs, Sign: k.sign, Ramp: k.ramp, Square: k.square, Sqrt: k.sqrt,
		Recip: k.recip, RecipOrZero: k.recipOrZero,
		Exp: k.exp, Expm1: k.expm1, Decay: k.decay, Tanh: k.tanh, Erf: k.erf,

		Log:        func(a *Args) { complete(a, k.log, twins.Log) },
		LogOrFloor: func(a *Args) { complete(a, k.log, twins.LogOrFloor) },
		Log1p:      func(a *Args) { complete(a, k.log1p, twins.Log1p) },
		Lgamma:     func(a *Args) { complete(a, k.lgamma, twins.Lgamma) },
		Digamma:    func(a *Args) { complete(a, k.digamma, twins.Digamma) },
		SinCos:     func(a *Args) { complete(a, k.sinCos, twins.SinCos) },

		Mul: k.mul, MulSign: k.mulSign, Max: k.max,
		Less: k.less, LessEqual: k.lessEqual, Equal: k.equal, Logistic: k.logistic,
		Select: k.choose, Linear: k.linear,

		SumLog: func(a *Args) {
			if !k.sumLog(a) {
				twins.SumLog(a)
			}
		},
		SumLog1p: func(a *Args) {
			if !k.sumLog1p(a) {
				k.sumEachLog1p(a)
			}
		},
		SumSoftplus: func(a *Args) {
			if !k.sumSoftplus(a) {
				twins.SumSoftplus(a)
			}
		},
		Dots:    func(a *Args) { dots[len(a.Terms)](a) },
		MulDots: func(a *Args) { mulDots[len(a.Terms)](a) },

		Gather:  func(a *Args) { byRuns(a, k.gather, k.gatherSame, k.gatherNext) },
		Scatter: func(a *Args) { byRuns(a, k.scatter, k.scatterSame, k.scatterNext) },
	}
}

// complete runs a kernel that stops at unusual values, and gives each granule it stops at to the twin.
func complete(a *Args, partial func(*Args) int, twin Kernel) {
	done := partial(a)
	if done >= a.N {
		return
	}
	whole := *a
	from := func(i, n int) *Args {
		a.N, a.Dst, a.X, a.Y = n, whole.Dst[i:], whole.X[i:], whole.Y[min(i, len(whole.Y)):]
		return a
	}
	for done < whole.N {
		// A kernel may stop inside a granule, and must start again on the edge of one.
		next := min(Round(done+1), whole.N)
		twin(from(done, next-done))
		done = next + partial(from(next, whole.N-next))
	}
	*a = whole
}

// sumEachLog1p is for terms so large that their product overflows, as they are far from the posterior.
func (k *assembly) sumEachLog1p(a *Args) {
	complete(a, k.log1p, twins.Log1p)
	x := a.X // a is reused, since new Args would be allocated
	a.X = a.Dst
	k.dots0(a)
	a.X = x
}

func byRuns(a *Args, scattered, same, next Kernel) {
	switch {
	case a.Index.Runs == nil:
		scattered(a)
	case a.Index.Step == 0:
		same(a)
	default:
		next(a)
	}
}
