package keeper

import (
	"bytes"
	"os"
	"strconv"
	"strings"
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
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return bytes.Contains(environ, []byte(resultVariable+k.scratch+resultFile))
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

func allProcesses() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// readProcess takes all it needs from one read of stat(5); a scan reads thousands of them.
func readProcess(pid int) (p process, ok bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 22 {
		return p, false
	}
	number := func(i int) int { n, _ := strconv.Atoi(fields[i]); return n }
	return process{pid: pid, parent: number(1), session: number(3), resident: uint64(number(21) * os.Getpagesize())}, true
}

// proportionalMemory counts each shared page as this process's fraction of it.
func proportionalMemory(p process) uint64 {
	rollup, _ := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/smaps_rollup")
	_, after, _ := bytes.Cut(rollup, []byte("\nPss:"))
	amount, _, _ := bytes.Cut(after, []byte("kB"))
	if kB, err := strconv.ParseUint(string(bytes.TrimSpace(amount)), 10, 64); err == nil {
		return kB << 10
	}
	now, _ := readProcess(p.pid) // an old kernel, or the process has ended
	return now.resident
}
