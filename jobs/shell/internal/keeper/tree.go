package keeper

import (
	"os"
	"slices"
	"syscall"
	"time"
)

type process struct {
	pid, parent, session, threads int
	resident                      uint64
}

// A tree finds the processes of the current task.
type tree struct {
	daemons map[int]int // the sessions of earlier tasks' daemons, by process
	group   int         // the task's process group, once its leader has ended
}

// members returns the keeper's descendants, less the daemons of earlier tasks. One whose parent ends
// meanwhile may be missed, but never a child of the keeper, so an empty answer is certain.
func (t *tree) members() []process {
	spared := map[int]bool{}
	for _, session := range t.daemons {
		spared[session] = true
	}
	return slices.DeleteFunc(descendants(childFinder()), func(p process) bool { return spared[p.session] })
}

func descendants(children func(process) []process) []process {
	below := children(process{pid: os.Getpid()})
	for i := 0; i < len(below); i++ {
		below = append(below, children(below[i])...)
	}
	return below
}

// scanForChildren reads every process of the node. With a keeper on each core that work is quadratic,
// so it is only for systems that do not list a process's children.
func scanForChildren() func(process) []process {
	self, children := os.Getpid(), map[int][]process{}
	for _, pid := range allProcesses() {
		if p, ok := readProcess(pid); ok && pid != self {
			if !adoptsOrphans && p.session == self {
				p.parent = self
			}
			children[p.parent] = append(children[p.parent], p)
		}
	}
	return func(p process) []process { return children[p.pid] }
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
		signalAll(s.tree.members(), syscall.SIGKILL)
	}
}
