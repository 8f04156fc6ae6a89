package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A bundle is several registers, or places in memory, that go through the same instructions side by
// side, so that each hides the others' latency. A bundle of one stands for any number of itself.
// Memory may only be an operation's last operand.
type bundle []operand.Op

func (b bundle) at(i int) operand.Op { return b[i%len(b)] }

func registers(n int) bundle {
	b := make(bundle, n)
	for i := range b {
		if *width == 8 {
			b[i] = build.ZMM()
		} else {
			b[i] = build.YMM()
		}
	}
	return b
}

// memory is n consecutive registers' worth of values.
func memory(start operand.Mem, n int) bundle {
	b := make(bundle, n)
	for i := range b {
		b[i] = start.Offset(8 * *width * i)
	}
	return b
}

// perGranule is the number of registers that hold a granule.
func perGranule() int { return granule / *width }

var constants = map[uint64]operand.Mem{}

// bits is a constant, the same in every lane. AVX2 has no registers to spare, and takes it from memory.
// AVX-512 broadcasts it: the linker aligns to 32 bytes, so a wider constant would straddle cache lines.
func bits(v uint64) bundle {
	if _, ok := constants[v]; !ok {
		constants[v] = build.GLOBL("c"+operand.U64(v).Asm()[3:], attr.RODATA|attr.NOPTR)
		for i := range 4 {
			build.DATA(8*i, operand.U64(v))
		}
	}
	if *width == 8 {
		return broadcast(constants[v])
	}
	return bundle{constants[v]}
}

func number(v float64) bundle { return bits(math.Float64bits(v)) }

const signBit = 1 << 63

func broadcast(m operand.Mem) bundle {
	b := registers(1)
	build.VBROADCASTSD(m, b[0])
	return b
}

func zeros(n int) bundle {
	b := registers(n)
	for _, r := range b {
		build.VXORPD(r, r, r)
	}
	return b
}

// copies returns n new registers with b's values.
func (b bundle) copies(n int) bundle {
	dst := registers(n)
	b.store(dst)
	return dst
}

func (b bundle) load() bundle { return b.copies(len(b)) }

func (b bundle) store(dst bundle) {
	for i := range dst {
		build.VMOVUPD(b.at(i), dst[i])
	}
}

type instruction func(...operand.Op)

// into sets dst to b op c.
func (b bundle) into(dst bundle, op instruction, c bundle) bundle {
	for i := range dst {
		op(c.at(i), b.at(i), dst[i])
	}
	return dst
}

func (b bundle) apply(op instruction, c bundle) bundle {
	return b.into(registers(max(len(b), len(c))), op, c)
}

// update is b op= c.
func (b bundle) update(op instruction, c bundle) bundle { return b.into(b, op, c) }

func (b bundle) add(c bundle) bundle { return b.apply(build.VADDPD, c) }
func (b bundle) sub(c bundle) bundle { return b.apply(build.VSUBPD, c) }
func (b bundle) mul(c bundle) bundle { return b.apply(build.VMULPD, c) }
func (b bundle) div(c bundle) bundle { return b.apply(build.VDIVPD, c) }
func (b bundle) and(c bundle) bundle { return b.apply(build.VANDPD, c) }
func (b bundle) or(c bundle) bundle  { return b.apply(build.VORPD, c) }
func (b bundle) xor(c bundle) bundle { return b.apply(build.VXORPD, c) }

// atLeast and atMost keep a NaN in b, because the processor returns the last operand then.
func (b bundle) atLeast(v float64) bundle { return number(v).load().apply(build.VMAXPD, b) }
func (b bundle) atMost(v float64) bundle  { return number(v).load().apply(build.VMINPD, b) }

func (b bundle) shiftLeft(n uint8) bundle  { return b.apply(build.VPSLLQ, bundle{operand.U8(n)}) }
func (b bundle) shiftRight(n uint8) bundle { return b.apply(build.VPSRLQ, bundle{operand.U8(n)}) }

// mulAdd is b = b·x + y, addMul is b += x·y, and subMul is b −= x·y.
func (b bundle) mulAdd(x, y bundle) bundle { return x.into(b, build.VFMADD213PD, y) }
func (b bundle) addMul(x, y bundle) bundle { return x.into(b, build.VFMADD231PD, y) }
func (b bundle) subMul(x, y bundle) bundle { return x.into(b, build.VFNMADD231PD, y) }

// Predicates of VCMPPD. Only notEqual holds for a NaN.
const (
	equal     = 0x00
	less      = 0x11
	lessEqual = 0x12
	notEqual  = 0x04
	greater   = 0x1e
)

// is returns all ones in the lanes where the predicate holds between b and c.
func (b bundle) is(predicate uint8, c bundle) bundle {
	return b.apply(func(ops ...operand.Op) {
		if *width == 4 {
			build.VCMPPD(operand.U8(predicate), ops[0], ops[1], ops[2])
			return
		}
		k := build.K()
		build.VCMPPD(operand.U8(predicate), ops[0], ops[1], k)
		build.VPMOVM2Q(k, ops[2])
	}, c)
}

// pick returns yes in the lanes where the mask b is set, and no elsewhere.
func (b bundle) pick(yes, no bundle) bundle {
	dst := registers(len(b))
	for i := range dst {
		if *width == 4 {
			build.VBLENDVPD(b[i], yes.at(i), no.at(i), dst[i])
			continue
		}
		k := build.K()
		build.VPMOVQ2M(b[i], k)
		build.VBLENDMPD(yes.at(i), no.at(i), k, dst[i])
	}
	return dst
}

// fold combines b's registers into one, pairwise.
func (b bundle) fold(combine func(x, y bundle) bundle) bundle {
	for len(b) > 1 {
		b = combine(b[:len(b)/2], b[len(b)/2:])
	}
	return b
}

// jumpIfSigned jumps when any lane has its sign bit set.
func (b bundle) jumpIfSigned(label string) {
	all, signs := b.fold(bundle.or)[0], build.GP32()
	if *width == 4 {
		build.VMOVMSKPD(all, signs)
	} else {
		k := build.K()
		build.VPMOVQ2M(all, k)
		build.KMOVB(k, signs)
	}
	build.TESTL(signs, signs)
	build.JNZ(operand.LabelRef(label))
}

// addTo adds all of b's lanes to one value in memory.
func (b bundle) addTo(total operand.Mem) {
	v := b.fold(bundle.add)[0].(reg.VecVirtual)
	if *width == 8 {
		half := build.YMM()
		build.VEXTRACTF64X4(operand.U8(1), v, half)
		build.VADDPD(v.AsY(), half, half)
		v = half
	}
	sum, high := build.XMM(), build.XMM()
	build.VEXTRACTF128(operand.U8(1), v.AsY(), sum)
	build.VADDPD(v.AsX(), sum, sum)
	build.VUNPCKHPD(sum, sum, high)
	build.VADDSD(high, sum, sum)
	build.VADDSD(total, sum, sum)
	build.VMOVSD(sum, total)
}

// args loads the fields of vector.Args.
type args struct{ gotypes.Component }

func (a args) word(field string) reg.Register { return build.Load(a.Field(field), build.GP64()) }

func (a args) base(field string) reg.Register {
	return build.Load(a.Field(field).Base(), build.GP64())
}

func (a args) length(field string) reg.Register {
	return build.Load(a.Field(field).Len(), build.GP64())
}

func (a args) scalar(field string) bundle { return broadcast(operand.Mem{Base: a.word(field)}) }

// values is n registers' worth of a slice, from element i.
func values(base, i reg.Register, n int) bundle {
	return memory(operand.Mem{Base: base, Index: i, Scale: 8}, n)
}

// fetcher returns a step for loops, which asks for size values of Args.Ahead from element i.
func (a args) fetcher() func(i reg.Register, size int) {
	const line = 8
	ahead := a.word("Ahead")
	return func(i reg.Register, size int) {
		skip := fmt.Sprint("fetched", size)
		build.TESTQ(ahead, ahead)
		build.JZ(operand.LabelRef(skip))
		for j := 0; j < size; j += line {
			build.PREFETCHT1(operand.Mem{Base: ahead, Index: i, Scale: 8, Disp: 8 * j})
		}
		build.Label(skip)
	}
}

func counter() reg.Register {
	i := build.GP64()
	build.XORQ(i, i)
	return i
}

// loop runs body while i < end, adding step each time. Afterwards comes the label name+"Done".
func loop(name string, i, end reg.Register, step int, body func()) {
	build.CMPQ(i, end)
	build.JGE(operand.LabelRef(name + "Done"))
	build.Label(name)
	body()
	build.ADDQ(operand.U32(step), i)
	build.CMPQ(i, end)
	build.JLT(operand.LabelRef(name))
	build.Label(name + "Done")
}

// unrolled is a loop that takes many values at a time while it can, and then few.
func unrolled(i, end reg.Register, many, few int, body func(size int)) {
	build.SUBQ(operand.U8(many-few), end)
	loop("many", i, end, many, func() { body(many) })
	build.ADDQ(operand.U8(many-few), end)
	loop("few", i, end, few, func() { body(few) })
}
