package main

import (
	"math"
	"math/big"

	"github.com/mmcloughlin/avo/build"
)

// Adding rounder to a small number rounds it to a whole one, which is left in the low bits.
const rounder = 3 << 51

const (
	ln2Low = 2.3190468138462996e-17 // ln 2 − float64(ln 2)
	piLow  = 1.2246467991473532e-16 // π − float64(π)
)

// economise returns a polynomial with the given number of terms that follows a power series on
// [lo, hi] almost as closely as any can: it cancels each higher term with a Chebyshev polynomial.
// Exact arithmetic makes the generated file the same on every machine.
func economise(series func(k int64) *big.Rat, lo, hi float64, terms int) []float64 {
	const taken = 24
	rat := func(v float64) *big.Rat { return new(big.Rat).SetFloat64(v) }
	addMul := func(sum, x, y *big.Rat) { sum.Add(sum, new(big.Rat).Mul(x, y)) }
	slope, shift := rat(2/(hi-lo)), rat((lo+hi)/(lo-hi))

	var chebyshev [taken][taken]big.Rat
	chebyshev[0][0].SetInt64(1)
	chebyshev[1][0].Set(shift)
	chebyshev[1][1].Set(slope)
	for n := 2; n < taken; n++ {
		for k := range n {
			twice := new(big.Rat).Mul(rat(2), &chebyshev[n-1][k])
			addMul(&chebyshev[n][k], twice, shift)
			addMul(&chebyshev[n][k+1], twice, slope)
			addMul(&chebyshev[n][k], &chebyshev[n-2][k], rat(-1))
		}
	}

	var exact [taken]*big.Rat
	for k := range exact {
		exact[k] = series(int64(k))
	}
	for n := taken - 1; n >= terms; n-- {
		factor := new(big.Rat).Quo(exact[n], &chebyshev[n][n])
		factor.Neg(factor)
		for k := range n {
			addMul(exact[k], factor, &chebyshev[n][k])
		}
	}
	rounded := make([]float64, terms)
	for k := range rounded {
		rounded[k], _ = exact[k].Float64()
	}
	return rounded
}

func overFactorial(sign, n int64) *big.Rat {
	return new(big.Rat).SetFrac(big.NewInt(sign), new(big.Int).MulRange(1, n))
}

var (
	// (exp(r) − 1 − r)/r², as a polynomial in r
	expTail = economise(func(k int64) *big.Rat { return overFactorial(1, k+2) }, -0.347, 0.347, 10)
	// (2ʳ − 1)/r, in r
	exp2Tail = economise(func(k int64) *big.Rat {
		c := overFactorial(1, k+1)
		for range k + 1 {
			c.Mul(c, ln2)
		}
		return c
	}, -0.5, 0.5, 10)
	// (sin(r) − r)/r³ and (cos(r) − 1)/r², in r²
	sinTail = economise(func(k int64) *big.Rat { return overFactorial(k%2*2-1, 2*k+3) }, 0, 0.625, 6)
	cosTail = economise(func(k int64) *big.Rat { return overFactorial(k%2*2-1, 2*k+2) }, 0, 0.625, 7)
	// (2 atanh(s) − 2s)/s³, in s²
	logTail = economise(func(k int64) *big.Rat { return big.NewRat(2, 2*k+3) }, 0, 0.0295, 7)

	ln2 = new(big.Rat).Add(new(big.Rat).SetFloat64(math.Ln2), new(big.Rat).SetFloat64(ln2Low))
)

func polynomial(x bundle, coefficients ...float64) bundle {
	last := len(coefficients) - 1
	p := number(coefficients[last]).copies(len(x))
	for k := last - 1; k >= 0; k-- {
		p.mulAdd(x, number(coefficients[k]).load())
	}
	return p
}

// biased rounds like rounder, and leaves the exponent field of a power of two in the low bits. That is 0
// for 2⁻¹⁰²³ and infinite for 2¹⁰²⁴, which is just right.
const biased = rounder + 1023

// exp2 returns 2ᵗ for t from −1023 to 1024. It parks the power of two in spare, which may be memory, to
// leave registers for more values.
func exp2(t, spare bundle) bundle {
	k := t.add(number(biased).load())
	k.store(spare)
	t.update(build.VSUBPD, k.update(build.VSUBPD, number(biased).load()))
	p := polynomial(t, append([]float64{1}, exp2Tail...)...)
	return p.update(build.VMULPD, spare.load().shiftLeft(52))
}

func expm1(x bundle) bundle {
	r := x.atLeast(-709).atMost(709.7)
	k := number(biased).copies(len(x)).addMul(r, number(math.Log2E).load())
	power := k.shiftLeft(52)
	k = k.sub(number(biased).load())
	r.subMul(k, number(math.Ln2).load()).subMul(k, number(ln2Low).load())
	p := polynomial(r, append([]float64{1}, expTail...)...).mul(r)
	// The cap keeps an infinite power from meeting its own negative.
	return p.mulAdd(power.atMost(0x1p1023), power.sub(number(1)))
}

func tanh(x bundle) bundle {
	t := expm1(x.add(x).atMost(40))
	return t.div(t.add(number(2)))
}

// abnormal has its sign bit set in the lanes that are not positive, finite and normal.
func abnormal(x bundle) bundle {
	least := bits(1 << 52)
	return x.apply(build.VPSUBQ, least).or(x.apply(build.VPADDQ, least))
}

const fractionBits = 1<<52 - 1

// toFloat converts whole numbers below 2⁵², and subtracts bias.
func toFloat(n bundle, bias float64) bundle { return n.or(number(0x1p52)).sub(number(0x1p52 + bias)) }

// log needs x to be normal. With x = 2ᵏ(1 + f) and s = f/(2 + f), log(1 + f) = 2 atanh(s) = f − s·f + s³·tail.
func log(x bundle) bundle {
	root := math.Float64bits(math.Sqrt2 / 2)
	shifted := x.apply(build.VPADDQ, bits(math.Float64bits(1)-root))
	k := toFloat(shifted.shiftRight(52), 1023)
	f := shifted.and(bits(fractionBits)).apply(build.VPADDQ, bits(root)).sub(number(1))
	s := f.div(f.add(number(2)))
	z := s.mul(s)
	rest := z.into(polynomial(z, logTail...), build.VFMSUB213PD, f)
	return f.addMul(s, rest).addMul(k, number(math.Ln2))
}

// log1p corrects log(1 + x) for the rounding of the sum. It jumps to bail when that is not normal.
func log1p(x bundle, bail string) bundle {
	u := x.add(number(1))
	abnormal(u).jumpIfSigned(bail)
	// The correction is lost/u. Negating u's exponent divides well enough, and best near 1, where it counts.
	lost := x.sub(u.sub(number(1))).mul(bits(0x7fe<<52).load().apply(build.VPSUBQ, u))
	return log(u).add(lost)
}

// sinCos jumps to bail where two doubles hold too few digits of π.
func sinCos(x bundle, bail string) (sin, cos bundle) {
	x.and(bits(signBit-1)).is(greater, number(1e9)).jumpIfSigned(bail)
	quarters := number(rounder).copies(len(x)).addMul(x, number(2/math.Pi))
	k := quarters.sub(number(rounder))
	r := x.subMul(k, number(math.Pi/2)).subMul(k, number(piLow/2))
	z := r.mul(r)
	cos = polynomial(z, append([]float64{1}, cosTail...)...)
	sin = polynomial(z, sinTail...).update(build.VMULPD, z).mulAdd(r, r)
	odd, half := quarters.shiftLeft(63), quarters.shiftLeft(62).and(bits(signBit))
	sin, cos = odd.pick(cos, sin), odd.pick(sin, cos)
	return sin.xor(half), cos.xor(half.xor(odd))
}
