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

// A loader reads a granule of a slice; past the end it gives the filler.
type loader func(base reg.Register, filler float64) bundle

// sweep runs body on every granule of the first N values.
func sweep(a args, body func(loader)) {
	i, end, whole := counter(), a.word("N"), a.word("N")
	build.ANDQ(operand.I8(-granule), whole)
	loop("whole", i, whole, granule, func() {
		body(func(base reg.Register, _ float64) bundle { return values(base, i, perGranule()) })
	})
	loop("rest", i, end, granule, func() {
		mask := maskFor(i, end)
		body(func(base reg.Register, filler float64) bundle {
			v := values(base, i, perGranule()).load()
			if filler == 0 {
				return v.and(mask)
			}
			return v.xor(number(filler)).and(mask).xor(number(filler))
		})
	})
}

func sumKernels() {
	maskTable = build.GLOBL("mask", attr.RODATA|attr.NOPTR)
	for i := range 2 * granule {
		build.DATA(8*i, operand.I64(i/granule-1))
	}

	a := kernel("sum", "")
	x, sum := a.base("X"), zeros(perGranule())
	sweep(a, func(load loader) { sum.update(build.VADDPD, load(x, 0)) })
	sum.addTo(operand.Mem{Base: a.base("Dst")})
	finish()

	for terms := 1; terms <= 4; terms++ {
		dotsKernel(terms)
	}
	sumOfLogs("sumLog", logOfProduct)
	sumOfLogs("sumLog1p", log1pOfProduct)
}

func dotsKernel(terms int) {
	a := kernel(fmt.Sprint("dots", terms), "")
	x, list := a.base("X"), a.base("Terms")
	chains := min(perGranule(), 4/((terms+1)/2))
	var vectors []reg.Register
	var sums []bundle
	for t := range terms {
		vectors = append(vectors, field(list, t*termSize))
		sums = append(sums, zeros(chains))
	}
	sweep(a, func(load loader) {
		shared := load(x, 0).load()
		for t, sum := range sums {
			v := load(vectors[t], 0)
			for j := 0; j < len(v); j += chains {
				sum.addMul(shared[j:], v[j:])
			}
		}
	})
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
	sum(a, "out").addTo(operand.Mem{Base: a.base("Dst")})
	build.INCB(done)
	build.Label("out")
	build.Store(done, build.ReturnIndex(0))
	finish()
}

// logOfProduct moves the product's exponent into a counter at each step, so that it cannot overflow.
func logOfProduct(a args, bail string) bundle {
	x, product := a.base("X"), number(1).copies(perGranule())
	exponent, bad := bits(1<<50).load(), zeros(1)
	sweep(a, func(load loader) {
		product.update(build.VMULPD, load(x, 1))
		for j := range product {
			p := product[j : j+1]
			bad.update(build.VORPD, abnormal(p))
			exponent.update(build.VPADDQ, p.shiftRight(52))
			p.update(build.VANDPD, bits(fractionBits)).update(build.VORPD, number(1))
		}
		exponent.update(build.VPSUBQ, bits(uint64(1023*len(product))))
	})
	bad.jumpIfSigned(bail)
	return log(product.fold(bundle.mul)).addMul(toFloat(exponent, 1<<50), number(math.Ln2))
}

// log1pOfProduct carries the product less one, which keeps the digits of tiny terms.
func log1pOfProduct(a args, bail string) bundle {
	x, excess, one := a.base("X"), zeros(perGranule()), number(1).load()
	times := func(p, q bundle) bundle { return p.mulAdd(q.add(one), q) }
	sweep(a, func(load loader) { times(excess, load(x, 0).load()) })
	return log1p(excess.fold(times), bail)
}
