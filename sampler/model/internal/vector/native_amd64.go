package vector

import "golang.org/x/sys/cpu"

func native() (int, *Set) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return 4, &avx2
	}
	return 1, &twins
}

var avx2 = Set{
	Abs: absAVX2, Sign: signAVX2, Ramp: rampAVX2, Square: squareAVX2, Sqrt: sqrtAVX2,
	Recip: recipAVX2, RecipOrZero: recipOrZeroAVX2,
	Exp: expAVX2, Expm1: expm1AVX2, Decay: decayAVX2, Tanh: tanhAVX2, Erf: erfAVX2,

	Log:        func(a *Args) { complete(a, logAVX2, twins.Log) },
	LogOrFloor: func(a *Args) { complete(a, logAVX2, twins.LogOrFloor) },
	Log1p:      func(a *Args) { complete(a, log1pAVX2, twins.Log1p) },
	Lgamma:     func(a *Args) { complete(a, lgammaAVX2, twins.Lgamma) },
	Digamma:    func(a *Args) { complete(a, digammaAVX2, twins.Digamma) },
	SinCos:     func(a *Args) { complete(a, sinCosAVX2, twins.SinCos) },

	Mul: mulAVX2, MulSign: mulSignAVX2, Max: maxAVX2,
	Less: lessAVX2, LessEqual: lessEqualAVX2, Equal: equalAVX2, Logistic: logisticAVX2,
	Select: selectAVX2, Linear: linearAVX2,

	SumLog: func(a *Args) {
		if !sumLogAVX2(a) {
			twins.SumLog(a)
		}
	},
	SumLog1p: func(a *Args) {
		if !sumLog1pAVX2(a) {
			sumEachLog1p(a)
		}
	},
	SumSoftplus: func(a *Args) {
		if !sumSoftplusAVX2(a) {
			twins.SumSoftplus(a)
		}
	},
	Dots:    func(a *Args) { dotsAVX2[len(a.Terms)](a) },
	MulDots: func(a *Args) { mulDotsAVX2[len(a.Terms)](a) },

	Gather:  func(a *Args) { byRuns(a, gatherAVX2, gatherSameAVX2, gatherNextAVX2) },
	Scatter: func(a *Args) { byRuns(a, scatterAVX2, scatterSameAVX2, scatterNextAVX2) },
}

var (
	dotsAVX2    = [MaxDots + 1]Kernel{dots0AVX2, dots1AVX2, dots2AVX2, dots3AVX2, dots4AVX2, dots5AVX2}
	mulDotsAVX2 = [MaxDots + 1]Kernel{mulDots0AVX2, mulDots1AVX2, mulDots2AVX2, mulDots3AVX2, mulDots4AVX2, mulDots5AVX2}
)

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
func sumEachLog1p(a *Args) {
	complete(a, log1pAVX2, twins.Log1p)
	dots0AVX2(&Args{N: a.N, X: a.Dst, Total: a.Total})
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
