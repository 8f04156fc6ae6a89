// Shell measures `taskfarm run` beside GNU parallel and xargs, and on very large lists and output.
// Run it from the repository's root, after make.
package main

import "github.com/taskfarm-hpc/farm/bench/internal/measure"

func main() {
	measure.Main(measure.Header,
		measure.Part{Name: "short", Run: short}, measure.Part{Name: "bash", Run: bash}, measure.Part{Name: "list", Run: longList},
		measure.Part{Name: "resume", Run: resume}, measure.Part{Name: "output", Run: output})
}
