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
	Exp: expAVX2, Expm1: expm1AVX2, Decay: decayAVX2, Tanh: tanhAVX2,

	Log:        func(a *Args) { complete(a, logAVX2, twins.Log) },
	LogOrFloor: func(a *Args) { complete(a, logAVX2, twins.LogOrFloor) },
	Log1p:      func(a *Args) { complete(a, log1pAVX2, twins.Log1p) },
	Sin:        func(a *Args) { complete(a, sinAVX2, twins.Sin) },
	Cos:        func(a *Args) { complete(a, cosAVX2, twins.Cos) },

	Mul: mulAVX2, Max: maxAVX2, Less: lessAVX2, LessEqual: lessEqualAVX2, Equal: equalAVX2, Logistic: logisticAVX2,
	Select: selectAVX2, Linear: linearAVX2,

	Sum: sumAVX2,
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
	Dots: func(a *Args) {
		switch len(a.Terms) {
		case 1:
			dots1AVX2(a)
		case 2:
			dots2AVX2(a)
		case 3:
			dots3AVX2(a)
		default:
			dots4AVX2(a)
		}
	},

	Gather:  func(a *Args) { byRuns(a, gatherAVX2, gatherSameAVX2, gatherNextAVX2) },
	Scatter: func(a *Args) { byRuns(a, scatterAVX2, scatterSameAVX2, scatterNextAVX2) },
}

// complete runs a kernel that stops at unusual values, and gives each granule it stops at to the twin.
func complete(a *Args, partial func(*Args) int, twin Kernel) {
	done := partial(a)
	if done >= a.N {
		return
	}
	n, dst, x := a.N, a.Dst, a.X
	for done < n {
		a.N, a.Dst, a.X = min(Granule, n-done), dst[done:], x[done:]
		twin(a)
		if done += Granule; done < n {
			a.N, a.Dst, a.X = n-done, dst[done:], x[done:]
			done += partial(a)
		}
	}
	a.N, a.Dst, a.X = n, dst, x
}

var zero, one = 0.0, 1.0

// sumEachLog1p is for terms so large that their product overflows, as they are far from the posterior.
func sumEachLog1p(a *Args) {
	dst, x := a.Dst, a.X
	a.Dst, a.A, a.B = a.Y, &one, &zero
	complete(a, log1pAVX2, twins.Log1p)
	a.Dst, a.X = dst, a.Y
	sumAVX2(a)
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
