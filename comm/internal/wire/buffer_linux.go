package wire

import "golang.org/x/sys/unix"

// preparePages is only advice, so its failure does not matter.
func preparePages(buffer []byte) {
	_ = unix.Madvise(buffer, unix.MADV_HUGEPAGE)
	// The kernel takes as long to clear a new page as the caller does to fill it. An
	// idle core can clear them from the far end.
	if len(buffer) >= 8*hugePage {
		go func() {
			for start := (len(buffer) - 1) / hugePage * hugePage; start > 0; start -= hugePage {
				_ = unix.Madvise(buffer[start:min(start+hugePage, len(buffer))], unix.MADV_POPULATE_WRITE)
			}
		}()
	}
}
