package keeper

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	watchOwner = iota
	watchStdout
	watchStderr
	watchExit // a pidfd, where the kernel has them
)

const (
	// grace is the time between SIGTERM and SIGKILL. Open MPI kills a rank one second after warning it.
	grace = 500 * time.Millisecond
	// firstSample spares short tasks the cost of reading /proc.
	firstSample = 50 * time.Millisecond
)

// A task is a request while it runs.
type task struct {
	*server
	Request
	report  Report
	pid     int // of the first process; 0 once that has ended
	watched [4]unix.PollFd

	began, nextSample, killAt time.Time
	leftDaemons               bool
}

func (s *server) run(r Request) Report {
	t := &task{server: s, Request: r, began: time.Now()}
	t.nextSample = t.began.Add(firstSample)
	for i := range t.watched {
		t.watched[i] = unix.PollFd{Fd: -1, Events: unix.POLLIN}
	}
	t.watched[watchOwner].Fd = int32(owner)
	if err := t.spawn(); err != nil {
		t.report.Problem = err.Error()
	} else {
		t.watch()
	}
	t.drain()
	t.report.Result = s.takeResult()
	if t.leftDaemons {
		s.renameResult()
	}
	t.report.Signalled = s.signalled()
	return t.report
}

// watch passes on output and enforces limits until the task is over.
func (t *task) watch() {
	if t.endsAtOnce() && !t.reap() {
		return
	}
	for {
		t.flush()
		t.poll(int(max(t.patience(), 0).Milliseconds()) + 1)
		if !t.reap() {
			return
		}
		now := time.Now()
		switch {
		case t.report.Ending != Exited:
			if t.finishOff(now) {
				return
			}
		case now.Before(t.nextSample):
		case t.sample():
			return
		}
	}
}

// endsAtOnce waits briefly for the end alone. A short task's output can wait in the pipes.
func (t *task) endsAtOnce() bool {
	if t.watched[watchExit].Fd < 0 {
		return false
	}
	n, _ := unix.Poll(t.watched[watchExit:], 5)
	return n > 0
}

// patience is how long to wait for an event before looking around.
func (t *task) patience() time.Duration {
	if t.report.Ending != Exited {
		return 10 * time.Millisecond
	}
	wait := time.Until(t.nextSample)
	if t.watched[watchExit].Fd < 0 { // nothing will announce the end
		wait = min(wait, time.Since(t.began)/16, 100*time.Millisecond)
	}
	return wait
}

// poll handles what happens within so many milliseconds, and reports whether there may be more.
func (t *task) poll(milliseconds int) bool {
	if n, err := unix.Poll(t.watched[:], milliseconds); n <= 0 {
		return err == syscall.EINTR
	}
	for _, i := range []int{watchStdout, watchStderr} {
		if events := t.watched[i].Revents; events == unix.POLLHUP {
			t.unwatch(i)
		} else if events != 0 {
			t.forward(i)
		}
	}
	if t.watched[watchOwner].Revents != 0 {
		if _, _, err := readFrame(owner, t.buffer); err != nil {
			t.watched[watchOwner].Fd = -1
		}
		t.end(Cancelled)
	}
	return true
}

// forward sends on what one read of an output pipe gives.
func (t *task) forward(watch int) {
	n, err := descriptor(t.watched[watch].Fd).Read(t.buffer)
	if err != nil {
		t.unwatch(watch)
		return
	}
	t.send(stdoutFrame+byte(watch-watchStdout), t.buffer[:n])
}

// drain sends what is left in the pipes, without waiting for a daemon that holds or fills them.
func (t *task) drain() {
	const largestPipe = 1 << 20
	t.unwatch(watchExit)
	t.watched[watchOwner].Fd = -1
	for reads := 0; reads <= 2*largestPipe/chunk && t.poll(0) && (t.watched[watchStdout].Fd >= 0 || t.watched[watchStderr].Fd >= 0); {
		reads++
	}
	t.unwatch(watchStdout)
	t.unwatch(watchStderr)
}

func (t *task) unwatch(i int) {
	if t.watched[i].Fd >= 0 {
		syscall.Close(int(t.watched[i].Fd))
		t.watched[i].Fd = -1
	}
}

// reap collects the processes that have ended, and reports whether any may be left.
func (t *task) reap() bool {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
		if pid <= 0 {
			return err != syscall.ECHILD || !adoptsOrphans && syscall.Kill(-t.tree.group, 0) == nil
		}
		if t.tree.forget(pid) {
			continue
		}
		t.report.CPU += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		if peak := uint64(usage.Maxrss) * maxrssUnit; t.passesOwnPeak(peak) {
			t.report.PeakMemory = max(t.report.PeakMemory, peak)
		}
		if pid == t.pid {
			t.tree.group, t.pid = pid, 0
			t.unwatch(watchExit)
			if t.report.Exit = status.ExitStatus(); status.Signaled() {
				t.report.Exit, t.report.Signal = 0, status.Signal()
			}
		}
		if t.pid == 0 {
			t.nextSample = time.Time{} // see at once whether only daemons remain
		}
	}
}

// passesOwnPeak reports whether the kernel's figure for a process's peak memory means anything.
// A process begins as a copy of the keeper, so the figure is never less than the keeper's own.
func (s *server) passesOwnPeak(peak uint64) bool {
	const slack = 1 << 20 // the kernel's counts are approximate
	if peak > s.ownPeak+slack {
		s.ownPeak = ownPeak()
	}
	return peak > s.ownPeak+slack
}

// sample measures the tree's memory, and reports whether only daemons remain of it.
func (t *task) sample() (over bool) {
	began := time.Now()
	members := t.tree.members()
	if t.pid == 0 && !anyInSession(members) {
		t.reap() // one may have ended since the last look
		t.tree.spare(members)
		t.leftDaemons = len(members) > 0
		return true
	}
	used := memory(members, t.report.PeakMemory, t.Memory)
	t.report.PeakMemory = max(t.report.PeakMemory, used)
	interval := min(time.Since(t.began)/4, 2*time.Second)
	if t.pid != 0 { // otherwise the next sample may be what ends the task
		interval = max(interval, 250*time.Millisecond)
	}
	if t.Memory > 0 {
		interval = min(interval, firstSample)
		if used > t.Memory {
			t.end(OutOfMemory)
		}
	}
	t.nextSample = time.Now().Add(max(interval, min(25*time.Since(began), 2*time.Second)))
	return false
}

// end asks the tree to stop. One that is over its memory is given no time to grow.
func (t *task) end(why Ending) {
	if t.report.Ending != Exited {
		return
	}
	t.report.Ending, t.killAt = why, time.Now()
	if why != OutOfMemory {
		t.killAt = t.killAt.Add(grace)
		signalAll(t.tree.members(), syscall.SIGTERM)
	}
}

// finishOff kills what has outstayed the grace, and reports whether the tree is gone.
func (t *task) finishOff(now time.Time) bool {
	members := t.tree.members()
	if !now.Before(t.killAt) {
		signalAll(members, syscall.SIGKILL)
	}
	// A process stuck in the kernel, say on a dead file server, dies when it returns.
	return len(members) == 0 && t.pid == 0 || now.Sub(t.killAt) > 30*time.Second
}
