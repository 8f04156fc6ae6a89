//go:build !linux

package place

import "runtime"

func affinity(int) (cpus []int) {
	for cpu := range runtime.NumCPU() {
		cpus = append(cpus, cpu)
	}
	return cpus
}
