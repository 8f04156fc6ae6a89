package pace

import (
	"time"

	"golang.org/x/sys/unix"
)

// yield goes to the kernel because the rank being waited for may be another
// process on this core.
func yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// Sleep sleeps for less than a Tick. A signal may end it early.
func Sleep(d time.Duration) {
	span := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&span, nil)
}
