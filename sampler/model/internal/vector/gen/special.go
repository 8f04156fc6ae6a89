package main

import (
	"math"
	"math/big"

	"github.com/mmcloughlin/avo/build"
)

// The gamma functions step x up to w = x + 8, where Stirling's series is exact to rounding, and divide by
// the product of the eight steps. Taken from both ends in pairs, that is u(u + 6)·(u + 10)(u + 12) for
// u = x(x + 7). They jump to bail unless x is positive and the product is in range.
func steps(x bundle, bail string) (u, low, high bundle) {
	abnormal(x).or(x.is(greater, number(1e30))).jumpIfSigned(bail)
	u = x.mul(x.add(number(7)))
	return u, u.mul(u.add(number(6))), u.add(number(10)).mul(u.add(number(12)))
}

// bernoulli returns the Bernoulli numbers B₂ₖ, each over divisor(2k).
func bernoulli(divisor func(n float64) float64) []float64 {
	numbers := []float64{1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510}
	for k := range numbers {
		numbers[k] /= divisor(float64(2*k + 2))
	}
	return numbers
}

func lgamma(x bundle, bail string) bundle {
	_, low, high := steps(x, bail)
	w := x.add(number(8))
	r := number(1).load().div(w)
	series := polynomial(r.mul(r), bernoulli(func(n float64) float64 { return n * (n - 1) })...)
	series.mulAdd(r, number(0.4189385332046727)) // (log 2π − 1)/2
	return series.addMul(x.add(number(7.5)), log(w).sub(number(1))).sub(log(low.mul(high)))
}

func digamma(x bundle, bail string) bundle {
	u, low, high := steps(x, bail)
	slope := u.add(number(3)).mul(high).addMul(u.add(number(11)), low).mul(x.add(number(3.5))).div(low.mul(high))
	w := x.add(number(8))
	r := number(1).load().div(w)
	series := polynomial(r.mul(r), bernoulli(func(n float64) float64 { return n })...).mulAdd(r, number(0.5))
	return log(w).subMul(series, r).subMul(slope, number(4))
}

var (
	// erf(x)/x, in x², up to x = ½
	erfNear = economise(func(k int64) *big.Rat {
		c := overFactorial(1-k%2*2, k)
		return c.Mul(c, big.NewRat(1, 2*k+1)).Mul(c, new(big.Rat).SetFloat64(2/math.SqrtPi))
	}, 0, 0.25, 9)
	// erfc(x)·exp(x²) from x = ½ to 6, in (x − 2)/(x + 2): interpolated at Chebyshev's points in 90 digits
	erfFar = []float64{
		0.25539567631050575, -0.4271858474139578, 0.2416581942424656, -0.0789785810158316,
		0.0037328924044099385, 0.006997461744502038, -0.0008471432535586284, -0.0009819771553749572,
		4.3555641243885816e-05, 0.00017436285513930343, 2.7525148521881573e-05, -2.7592650029862432e-05,
		-1.3965939699241742e-05, 1.4479562897572207e-06, 3.7783027902115465e-06, 1.0557849981880937e-06,
		-5.04571132574258e-07, -3.293367922046562e-07,
	}
)

func erf(x bundle) bundle {
	size := x.and(bits(signBit - 1)).atMost(6)
	far := polynomial(size.sub(number(2)).div(size.add(number(2))), erfFar...)
	t := size.mul(size).mul(number(-math.Log2E))
	far = number(1).copies(len(x)).subMul(far, exp2(t, registers(len(x)))).update(build.VORPD, x.and(bits(signBit)))
	square := x.mul(x)
	return square.is(less, number(0.25)).pick(polynomial(square, erfNear...).mul(x), far)
}
