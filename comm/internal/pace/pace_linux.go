package pace

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// yield goes to the kernel because the rank being waited for may be another
// process on this core.
func yield() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// Alarm lets one goroutine sleep until others wake it.
//
// It sleeps in the kernel without telling Go's scheduler, whose timers are no
// finer than a millisecond and wake several threads each time. The sleeper thus
// keeps one of GOMAXPROCS; the signal with which Go pre-empts it ends the sleep.
type Alarm struct{ rung uint32 }

const futexWait, futexWake = 128, 129 // within one process

// NewAlarm returns an alarm that has not rung.
func NewAlarm() *Alarm { return new(Alarm) }

// Ring ends the present sleep, or else the next.
func (a *Alarm) Ring() {
	if atomic.SwapUint32(&a.rung, 1) == 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.rung)), futexWake, 1)
	}
}

// Sleep sleeps for at most d.
func (a *Alarm) Sleep(d time.Duration) {
	span := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.rung)), futexWait, 0, uintptr(unsafe.Pointer(&span)), 0, 0)
	atomic.StoreUint32(&a.rung, 0)
}
