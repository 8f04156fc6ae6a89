package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// bail is where a partial kernel goes on meeting a value that it leaves to its twin.
const bail = "eachDone"

func elementwiseKernels() {
	whole, half := perGranule(), 2
	abs := func(x bundle) bundle { return x.and(bits(signBit - 1)) }
	truth := func(mask bundle) bundle { return mask.and(number(1)) }
	recip := func(x bundle) bundle { return number(1).load().div(x) }

	unary("abs", whole, abs)
	unary("sign", whole, func(x bundle) bundle { return truth(x.is(greater, number(0))).sub(truth(x.is(less, number(0)))) })
	unary("ramp", whole, func(x bundle) bundle { return x.atLeast(0) })
	unary("square", whole, func(x bundle) bundle { return x.mul(x) })
	unary("sqrt", whole, func(x bundle) bundle {
		for _, r := range x {
			build.VSQRTPD(r, r)
		}
		return x
	})
	unary("recip", whole, recip)
	unary("recipOrZero", whole, func(x bundle) bundle { return recip(x).and(x.is(notEqual, number(0))) })
	exponential("exp", func(t bundle) bundle { return t.atLeast(-1023).atMost(1024) })
	exponential("decay", func(t bundle) bundle { return t.or(bits(signBit)).atLeast(-1023) })
	unary("expm1", whole, expm1)
	unary("tanh", whole, tanh)

	partial("log", half, func(x bundle) bundle {
		abnormal(x).jumpIfSigned(bail)
		return log(x)
	})
	partial("log1p", half, func(x bundle) bundle { return log1p(x, bail) })
	partial("lgamma", 1, func(x bundle) bundle { return lgamma(x, bail) })
	partial("digamma", 1, func(x bundle) bundle { return digamma(x, bail) })
	unary("erf", half, erf)
	sinCosKernel()

	binary("mul", bundle.mul)
	binary("mulSign", func(x, y bundle) bundle {
		y = y.load()
		return x.xor(y.and(bits(signBit))).and(y.is(notEqual, number(0)))
	})
	binary("max", func(x, y bundle) bundle { return x.apply(build.VMAXPD, y).or(x.is(notEqual, x)) })
	binary("less", func(x, y bundle) bundle { return truth(x.is(less, y)) })
	binary("lessEqual", func(x, y bundle) bundle { return truth(x.is(lessEqual, y)) })
	binary("equal", func(x, y bundle) bundle { return truth(x.is(equal, y)) })
	binary("logistic", func(x, decay bundle) bundle {
		decay = decay.load()
		return x.is(greater, number(0)).pick(number(1), decay).div(decay.add(number(1)))
	})

	each(kernel("choose", ""), whole, []string{"X", "Y", "Z"}, func(in []bundle) bundle {
		return in[0].load().is(notEqual, number(0)).pick(in[1], in[2].load())
	})
	finish()
}

// each sets Dst to f of the named slices, n registers at a time, and returns the loop's counter.
func each(a args, n int, fields []string, f func([]bundle) bundle) reg.Register {
	i, end, dst, fetch := counter(), a.word("N"), a.base("Dst"), a.fetcher()
	in := make([]bundle, len(fields))
	for j, field := range fields {
		in[j] = values(a.base(field), i, n)
	}
	loop("each", i, end, n**width, func() {
		fetch(i, n**width)
		f(in).store(values(dst, i, n))
	})
	return i
}

func affine(a args, n int, f func(bundle) bundle) reg.Register {
	scale, shift := a.scalar("A"), a.scalar("B")
	return each(a, n, []string{"X"}, func(in []bundle) bundle { return f(in[0].load().mulAdd(scale, shift)) })
}

func unary(name string, n int, f func(bundle) bundle) {
	affine(kernel(name, ""), n, f)
	finish()
}

// partial is a unary kernel that may stop early, and returns how far it came.
func partial(name string, n int, f func(bundle) bundle) {
	build.Store(affine(kernel(name, " int"), n, f), build.ReturnIndex(0))
	finish()
}

// exponential works in base 2, which folds the change of base into the scaling. Six registers at a
// time are as many as fit, and about enough to keep both multipliers busy.
func exponential(name string, limit func(bundle) bundle) {
	a := kernel(name, "")
	scale, shift := a.scalar("A").mul(number(math.Log2E)), a.scalar("B").mul(number(math.Log2E))
	i, end, dst, x, fetch := counter(), a.word("N"), a.base("Dst"), a.base("X"), a.fetcher()
	unrolled(i, end, 6**width, 2**width, func(size int) {
		fetch(i, size)
		out := values(dst, i, size / *width)
		exp2(limit(values(x, i, len(out)).load().mulAdd(scale, shift)), out).store(out)
	})
	finish()
}

func sinCosKernel() {
	a := kernel("sinCos", " int")
	scale, shift, fetch := a.scalar("A"), a.scalar("B"), a.fetcher()
	i, end, x, sines, cosines := counter(), a.word("N"), a.base("X"), a.base("Dst"), a.base("Y")
	loop("each", i, end, 2**width, func() {
		fetch(i, 2**width)
		sin, cos := sinCos(values(x, i, 2).load().mulAdd(scale, shift), bail)
		sin.store(values(sines, i, 2))
		cos.store(values(cosines, i, 2))
	})
	build.Store(i, build.ReturnIndex(0))
	finish()
}

func binary(name string, f func(x, y bundle) bundle) {
	each(kernel(name, ""), perGranule(), []string{"X", "Y"}, func(in []bundle) bundle { return f(in[0].load(), in[1]) })
	finish()
}

// The layout of vector.Term.
const termScalar, termSize = 24, 32

// field loads the pointer at an offset from base.
func field(base reg.Register, offset int) reg.Register {
	p := build.GP64()
	build.MOVQ(operand.Mem{Base: base, Disp: offset}, p)
	return p
}

// linearKernel keeps two granules of sums in registers while it walks the terms, and ends with one.
func linearKernel() {
	a := kernel("linear", "")
	i, end, dst, shift := counter(), a.word("N"), a.base("Dst"), a.scalar("B")
	first, last, fetch := a.base("Terms"), a.length("Terms"), a.fetcher()
	build.IMUL3Q(operand.U8(termSize), last, last)
	build.ADDQ(first, last)
	unrolled(i, end, 2*granule, granule, func(size int) {
		fetch(i, size)
		n, term := size / *width, build.GP64()
		sum := shift.copies(n)
		build.MOVQ(first, term)
		loop(fmt.Sprint("term", size), term, last, termSize, func() {
			sum.addMul(broadcast(operand.Mem{Base: field(term, termScalar)}), values(field(term, 0), i, n))
		})
		sum.store(values(dst, i, n))
	})
	finish()
}
