package identity

import "syscall"

// Slots are read at random, so with small pages each read also misses the TLB.
func preferHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) } // only advice
