package wire

import "golang.org/x/sys/unix"

// preferHugePages is only advice, so its failure does not matter.
func preferHugePages(buffer []byte) { _ = unix.Madvise(buffer, unix.MADV_HUGEPAGE) }
