package keeper

import (
	"os"
	"slices"
	"syscall"
	"time"
)

type process struct {
	pid, parent, session int
	resident             uint64
}

// A tree finds the processes of the current task.
type tree struct {
	strangers map[int]bool // processes seen outside the keeper, which need not be read again
	daemons   map[int]int  // the sessions of earlier tasks' daemons, by process
	group     int          // the task's process group, once its leader has ended
}

// members returns the keeper's descendants, less the daemons of earlier tasks.
func (t *tree) members() []process {
	strangers, children := map[int]bool{}, map[int][]process{}
	self := os.Getpid()
	for _, pid := range allProcesses() {
		strangers[pid] = true
		if t.strangers[pid] || pid == self {
			continue
		}
		if p, ok := readProcess(pid); ok {
			if !adoptsOrphans && p.session == self {
				p.parent = self
			}
			children[p.parent] = append(children[p.parent], p)
		}
	}
	below := slices.Clone(children[self])
	for i := 0; i < len(below); i++ {
		delete(strangers, below[i].pid)
		below = append(below, children[below[i].pid]...)
	}
	// A process whose parent ended during the scan may be ours: look again next time.
	for parent, orphans := range children {
		if _, known := strangers[parent]; parent != 0 && (!known || syscall.Kill(parent, 0) == syscall.ESRCH) {
			for _, p := range orphans {
				delete(strangers, p.pid)
			}
		}
	}
	t.strangers = strangers
	spared := map[int]bool{}
	for _, session := range t.daemons {
		spared[session] = true
	}
	return slices.DeleteFunc(below, func(p process) bool { return spared[p.session] })
}

// rescan is members without trust in earlier scans, since process IDs are reused.
func (t *tree) rescan() []process {
	t.strangers = nil
	return t.members()
}

// spare sets daemons apart from later tasks.
func (t *tree) spare(daemons []process) {
	if t.daemons == nil {
		t.daemons = map[int]int{}
	}
	for _, p := range daemons {
		t.daemons[p.pid] = p.session
	}
}

// forget notes that a process has ended, and reports whether it was an earlier task's daemon.
func (t *tree) forget(pid int) bool {
	_, was := t.daemons[pid]
	delete(t.daemons, pid)
	return was
}

func anyInSession(members []process) bool {
	self, _ := readProcess(os.Getpid())
	return slices.ContainsFunc(members, func(p process) bool { return p.session == self.session })
}

// memory returns what the processes use together. Pages that they share must count once, which is
// slow to measure, so that is done only when the quick sum passes the peak or the limit.
func memory(members []process, peak, limit uint64) (used uint64) {
	for _, p := range members {
		used += p.resident
	}
	if len(members) == 1 || used <= peak && (limit == 0 || used <= limit) {
		return used
	}
	used = 0
	for _, p := range members {
		used += proportionalMemory(p)
	}
	return used
}

func signalAll(members []process, sig syscall.Signal) {
	for _, p := range members {
		_ = syscall.Kill(p.pid, sig) // it may have just ended
	}
}

func (s *server) killEverything() {
	s.tree.daemons = nil
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		pid, err := 1, error(nil)
		for pid > 0 {
			pid, err = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		}
		if err == syscall.ECHILD {
			return
		}
		signalAll(s.tree.rescan(), syscall.SIGKILL)
	}
}
