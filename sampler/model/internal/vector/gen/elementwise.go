package main

import (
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
	unary("exp", whole, func(x bundle) bundle { return exp(x.atLeast(expLowest).atMost(expHighest)) })
	unary("decay", whole, func(x bundle) bundle { return exp(x.or(bits(signBit)).atLeast(expLowest)) })
	unary("expm1", whole, expm1)
	unary("tanh", whole, tanh)

	partial("log", half, func(x bundle) bundle {
		abnormal(x).jumpIfSigned(bail)
		return log(x)
	})
	partial("log1p", half, func(x bundle) bundle { return log1p(x, bail) })
	partial("sin", whole, func(x bundle) bundle { return sine(x, 0, bail) })
	partial("cos", whole, func(x bundle) bundle { return sine(x, 0.5, bail) })

	binary("mul", bundle.mul)
	binary("max", func(x, y bundle) bundle { return x.apply(build.VMAXPD, y).or(x.is(notEqual, x)) })
	binary("less", func(x, y bundle) bundle { return truth(x.is(less, y)) })
	binary("lessEqual", func(x, y bundle) bundle { return truth(x.is(lessEqual, y)) })
	binary("equal", func(x, y bundle) bundle { return truth(x.is(equal, y)) })
	binary("logistic", func(x, decay bundle) bundle {
		decay = decay.load()
		return x.is(greater, number(0)).pick(number(1), decay).div(decay.add(number(1)))
	})

	each(kernel("select", ""), whole, []string{"X", "Y", "Z"}, func(in []bundle) bundle {
		return in[0].load().is(notEqual, number(0)).pick(in[1], in[2].load())
	})
	finish()
}

// each sets Dst to f of the named slices, n registers at a time, and returns the loop's counter.
func each(a args, n int, fields []string, f func([]bundle) bundle) reg.Register {
	i, end, dst := counter(), a.word("N"), a.base("Dst")
	in := make([]bundle, len(fields))
	for j, field := range fields {
		in[j] = values(a.base(field), i, n)
	}
	loop("each", i, end, n**width, func() { f(in).store(values(dst, i, n)) })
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
	first, last := a.base("Terms"), a.length("Terms")
	build.IMUL3Q(operand.U8(termSize), last, last)
	build.ADDQ(first, last)
	pass := func(name string, granules int) {
		n := granules * perGranule()
		loop(name, i, end, granules*granule, func() {
			sum, term := shift.copies(n), build.GP64()
			build.MOVQ(first, term)
			loop(name+"Term", term, last, termSize, func() {
				sum.addMul(broadcast(operand.Mem{Base: field(term, termScalar)}), values(field(term, 0), i, n))
			})
			sum.store(values(dst, i, n))
		})
	}
	build.SUBQ(operand.U8(granule), end)
	pass("pairs", 2)
	build.ADDQ(operand.U8(granule), end)
	pass("single", 1)
	finish()
}
