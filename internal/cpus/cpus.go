// Package cpus says which processors a process is bound to.
package cpus

import "runtime"

// Allowed returns the numbers of the processors that a process may run on; pid 0
// is this one. Where the system does not say, that is all of them.
func Allowed(pid int) []int {
	cpus := allowed(pid)
	if cpus == nil {
		for cpu := range runtime.NumCPU() {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
