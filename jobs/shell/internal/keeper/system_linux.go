package keeper

import (
	"bytes"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	adoptsOrphans = true
	maxrssUnit    = 1024
)

// executable still works after the file has been replaced by a newer build.
func executable() (string, error) { return "/proc/self/exe", nil }

// keeperAttributes makes no new session: Linux shares processors out by session, which would defeat nice.
func keeperAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// abandoned reports whether a process belonged to this keeper, which was killed.
func (k *Keeper) abandoned(pid int) bool {
	return bytes.Contains(readProc(pid, "environ"), []byte(resultVariable+k.scratch))
}

func becomeReaper() error {
	if tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK, 0); err == nil {
		_ = unix.IoctlSetInt(tty, unix.TIOCNOTTY, 0) // or a task that asks for a password would be stopped for ever
		unix.Close(tty)
	}
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only for ps and top
	// Go handles every signal. A zeroed action is the default, with which SIGCHLD interrupts nothing.
	var action [8]uint64
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGCHLD), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func pipe(ends []int) error { return syscall.Pipe2(ends, syscall.O_CLOEXEC) }

func taskAttributes(exitWatch *int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL, PidFD: exitWatch}
}

func setAffinity(cpus []int) error {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return unix.SchedSetaffinity(0, &set)
}
