package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// maskTable is a granule of ones and then one of zeros.
var maskTable operand.Mem

// maskFor returns, in memory, a granule whose first end−i lanes are set; all of them if that is more.
func maskFor(i, end reg.Register) bundle {
	table, skip, zero := build.GP64(), build.GP64(), counter()
	build.LEAQ(maskTable, table)
	build.LEAQ(operand.Mem{Base: i, Disp: granule}, skip)
	build.SUBQ(end, skip)
	build.CMOVQLT(zero, skip)
	return values(table, skip, perGranule())
}

// A mask replaces, in register j of a granule, the lanes that lie past the end by a filler.
type mask func(v bundle, j int, filler float64) bundle

// sweep runs body on each register of the first N values; at gives a slice's values there.
func sweep(a args, body func(at func(base reg.Register) bundle, j int, masked mask)) {
	i, end, fetch := counter(), a.word("N"), a.fetcher()
	granuleWith := func(masked mask) {
		for j := range perGranule() {
			body(func(base reg.Register) bundle { return values(base, i, perGranule())[j : j+1] }, j, masked)
		}
	}
	build.ANDQ(operand.I8(-granule), end)
	loop("whole", i, end, granule, func() {
		fetch(i, granule)
		granuleWith(func(v bundle, _ int, _ float64) bundle { return v })
	})
	end = a.word("N")
	loop("rest", i, end, granule, func() {
		lanes := maskFor(i, end)
		granuleWith(func(v bundle, j int, filler float64) bundle {
			if filler == 0 {
				return v.load().and(lanes[j : j+1])
			}
			return v.load().xor(number(filler)).and(lanes[j : j+1]).xor(number(filler))
		})
	})
}

// chain returns the accumulator that register j of a granule goes into.
func (b bundle) chain(j int) bundle { return bundle{b.at(j)} }

func sumKernels() {
	maskTable = build.GLOBL("mask", attr.RODATA|attr.NOPTR)
	for i := range 2 * granule {
		build.DATA(8*i, operand.I64(i/granule-1))
	}

	for terms := range maxDots + 1 {
		dotsKernel(fmt.Sprint("dots", terms), terms, false)
		dotsKernel(fmt.Sprint("mulDots", terms), terms, true)
	}
	sumOfLogs("sumLog", logOfProduct)
	sumOfLogs("sumLog1p", log1pOfProduct)
	sumOfLogs("sumSoftplus", softplusOfProduct)
}

func dotsKernel(name string, terms int, product bool) {
	a := kernel(name, "")
	x, list := a.base("X"), a.base("Terms")
	var y, dst reg.Register
	if product {
		y, dst = a.base("Y"), a.base("Dst")
	}
	chains := min(perGranule(), 2)
	if terms <= 2 {
		chains = perGranule()
	}
	total, vectors, sums := zeros(chains), make([]reg.Register, terms), make([]bundle, terms)
	for t := range terms {
		vectors[t], sums[t] = field(list, t*termSize), zeros(chains)
	}
	sweep(a, func(at func(reg.Register) bundle, j int, masked mask) {
		v := at(x).load()
		if product {
			v.update(build.VMULPD, at(y)).store(at(dst))
		}
		v = masked(v, j, 0)
		total.chain(j).update(build.VADDPD, v)
		for t, sum := range sums {
			sum.chain(j).addMul(v, masked(at(vectors[t]), j, 0))
		}
	})
	total.addTo(operand.Mem{Base: a.word("Total")})
	for t, sum := range sums {
		sum.addTo(operand.Mem{Base: field(list, t*termSize+termScalar)})
	}
	finish()
}

// sumOfLogs takes one logarithm for a whole block. The kernel returns false, having added nothing, when
// the product leaves the range in which that is exact to rounding.
func sumOfLogs(name string, sum func(a args, bail string) bundle) {
	a := kernel(name, " bool")
	done := build.GP8()
	build.XORB(done, done)
	sum(a, "out").addTo(operand.Mem{Base: a.word("Total")})
	build.INCB(done)
	build.Label("out")
	build.Store(done, build.ReturnIndex(0))
	finish()
}

// logOfProduct moves the product's exponent into a counter at each step, so that it cannot overflow.
func logOfProduct(a args, bail string) bundle {
	x, scale, shift := a.base("X"), a.scalar("A"), a.scalar("B")
	product, exponent, bad := number(1).copies(perGranule()), bits(1<<50).load(), zeros(1)
	sweep(a, func(at func(reg.Register) bundle, j int, masked mask) {
		p := product.chain(j).update(build.VMULPD, masked(at(x).load().mulAdd(scale, shift), j, 1))
		bad.update(build.VORPD, abnormal(p))
		exponent.update(build.VPADDQ, p.shiftRight(52).apply(build.VPSUBQ, bits(1023)))
		p.update(build.VANDPD, bits(fractionBits)).update(build.VORPD, number(1))
	})
	bad.jumpIfSigned(bail)
	return log(product.fold(bundle.mul)).addMul(toFloat(exponent, 1<<50), number(math.Ln2))
}

// compound sets p to (1 + p)(1 + q) − 1. Carrying a product less one keeps the digits of tiny terms.
func compound(p, q bundle) bundle { return p.mulAdd(q.add(number(1)), q) }

func log1pOfProduct(a args, bail string) bundle {
	x, scale, shift, excess := a.base("X"), a.scalar("A"), a.scalar("B"), zeros(perGranule())
	sweep(a, func(at func(reg.Register) bundle, j int, masked mask) {
		compound(excess.chain(j), masked(at(x).load().mulAdd(scale, shift), j, 0))
	})
	return log1p(excess.fold(compound), bail)
}

// softplusOfProduct uses log(1 + exp(x)) = max(x, 0) + log1p(exp(−|x|)).
func softplusOfProduct(a args, bail string) bundle {
	x, decay, zero := a.base("X"), a.base("Y"), zeros(1)
	excess, ramps := zeros(perGranule()), zeros(perGranule())
	sweep(a, func(at func(reg.Register) bundle, j int, masked mask) {
		compound(excess.chain(j), masked(at(decay), j, 0).load())
		ramps.chain(j).update(build.VADDPD, zero.apply(build.VMAXPD, masked(at(x), j, 0)))
	})
	return ramps.fold(bundle.add).add(log1p(excess.fold(compound), bail))
}
