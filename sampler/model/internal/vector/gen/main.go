// Command gen writes the vector kernels as x86 assembly. The register width is a parameter: 4 for AVX2
// and 8 for AVX-512. Only widths whose tests have run on a real processor are checked in.
package main

import (
	"flag"

	"github.com/mmcloughlin/avo/build"
)

// These must equal vector.Granule and vector.MaxDots.
const granule, maxDots = 16, 5

var width = flag.Int("width", 4, "values in a register: 4 or 8")

func main() {
	build.Package("github.com/taskfarm-hpc/farm/sampler/model/internal/vector")
	flag.Parse() // only now, since it empties the output files
	elementwiseKernels()
	linearKernel()
	sumKernels()
	indexKernels()
	build.Generate()
}

// kernel opens a function of Args and returns their fields.
func kernel(name, result string) args {
	build.TEXT(name+map[int]string{4: "AVX2", 8: "AVX512"}[*width], build.NOSPLIT, "func(a *Args)"+result)
	build.Pragma("noescape")
	return args{build.Dereference(build.Param("a"))}
}

func finish() {
	build.VZEROUPPER()
	build.RET()
}
