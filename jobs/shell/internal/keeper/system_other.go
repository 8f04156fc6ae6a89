//go:build !linux

package keeper

import (
	"os"
	"syscall"

	psutil "github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

// Without subreapers an orphan is known only by its session, and there is no affinity to set.
const (
	adoptsOrphans = false
	maxrssUnit    = 1
)

func executable() (string, error)              { return os.Executable() }
func becomeReaper() error                      { return nil }
func withLateTimers(start func(string))        { start("") }
func restoreTimers(string)                     {}
func setAffinity([]int) error                  { return nil }
func taskAttributes(*int) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
func proportionalMemory(p process) uint64      { return p.resident }

func ownPeak() uint64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail with these arguments
	return uint64(usage.Maxrss) * maxrssUnit
}

func childFinder() func(process) []process { return scanForChildren() }

func keeperAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (k *Keeper) abandoned(pid int) bool {
	session, err := unix.Getsid(pid)
	return err == nil && session == k.pid
}

func pipe(ends []int) error {
	if err := syscall.Pipe(ends); err != nil {
		return err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return nil
}

func allProcesses() (pids []int) {
	all, _ := psutil.Pids()
	for _, pid := range all {
		pids = append(pids, int(pid))
	}
	return pids
}

func readProcess(pid int) (p process, ok bool) {
	session, err := unix.Getsid(pid)
	if err != nil {
		return p, false
	}
	p = process{pid: pid, session: session}
	if session == os.Getpid() {
		if info, err := (&psutil.Process{Pid: int32(pid)}).MemoryInfo(); err == nil {
			p.resident = info.RSS
		}
	}
	return p, true
}
