package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func indexKernels() {
	n := perGranule()
	// The processor's own gather is slower than single loads on AMD, and it has no adding scatter.
	byRow("gather", "Dst", "X", func(row, element operand.Mem) {
		v := build.GP64()
		build.MOVQ(element, v)
		build.MOVQ(v, row)
	})
	byRow("scatter", "X", "Dst", func(row, element operand.Mem) {
		v := build.XMM()
		build.VMOVSD(row, v)
		build.VADDSD(element, v, v)
		build.VMOVSD(v, element)
	})

	byRun("gatherSame", "Dst", "X", func(rows, elements, i, end reg.Register) {
		v := broadcast(operand.Mem{Base: elements})
		loop("fill", i, end, granule, func() { v.store(values(rows, i, n)) })
	})
	byRun("gatherNext", "Dst", "X", func(rows, elements, i, end reg.Register) {
		loop("copy", i, end, granule, func() { values(elements, i, n).load().store(values(rows, i, n)) })
	})
	byRun("scatterSame", "X", "Dst", func(rows, elements, i, end reg.Register) {
		sum := zeros(n)
		loop("sum", i, end, granule, func() { sum.update(build.VADDPD, values(rows, i, n).load().and(maskFor(i, end))) })
		sum.addTo(operand.Mem{Base: elements})
	})
	byRun("scatterNext", "X", "Dst", func(rows, elements, i, end reg.Register) {
		loop("add", i, end, granule, func() {
			dst := values(elements, i, n)
			values(rows, i, n).load().and(maskFor(i, end)).add(dst).store(dst)
		})
	})
}

func indexOf(a args) args { return args{build.Dereference(a.Field("Index"))} }

// byRow pairs each row of one slice with its element of the other.
func byRow(name, rowField, elementField string, move func(row, element operand.Mem)) {
	a := kernel(name, "")
	index, rows, elements := indexOf(a), a.base(rowField), a.base(elementField)
	i, list, end := counter(), index.base("Rows"), index.length("Rows")
	unrolled(i, end, 8, 1, func(size int) {
		for j := range size {
			e := build.GP64()
			build.MOVLQSX(operand.Mem{Base: list, Index: i, Scale: 4, Disp: 4 * j}, e)
			move(operand.Mem{Base: rows, Index: i, Scale: 8, Disp: 8 * j}, operand.Mem{Base: elements, Index: e, Scale: 8})
		}
	})
	build.RET()
}

// byRun gives body each run's first row and first element, a zeroed counter and the run's length.
func byRun(name, rowField, elementField string, body func(rows, elements, i, end reg.Register)) {
	a := kernel(name, "")
	index, rows, elements := indexOf(a), a.base(rowField), a.base(elementField)
	r, runs, count := counter(), index.base("Runs"), index.length("Runs")
	loop("run", r, count, 1, func() {
		first, length := build.GP64(), build.GP64()
		build.MOVLQSX(operand.Mem{Base: runs, Index: r, Scale: 8}, first)
		build.MOVLQSX(operand.Mem{Base: runs, Index: r, Scale: 8, Disp: 4}, length)
		build.LEAQ(operand.Mem{Base: elements, Index: first, Scale: 8}, first)
		body(rows, first, counter(), length)
		build.LEAQ(operand.Mem{Base: rows, Index: length, Scale: 8}, rows)
	})
	finish()
}
