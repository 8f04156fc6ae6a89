package keeper

import (
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// withLateTimers lets the timers of a process that start creates fire late. Go's
// monitor thread would wake every 20 µs, and take 2% of the time of short tasks.
// The process gives slack to restoreTimers, for the thread that starts tasks.
func withLateTimers(start func(slack string)) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	nanoseconds, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	slack := strconv.Itoa(nanoseconds)
	defer restoreTimers(slack)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(4*time.Millisecond), 0, 0, 0) // only a saving
	start(slack)
}

func restoreTimers(slack string) {
	nanoseconds, _ := strconv.Atoi(slack)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0, 0, 0)
}
