package schedule

import "time"

const (
	// Each message wakes threads that take a core from a task, so a lease holds
	// at least minLeaseTime of work. With many groups it holds more, to keep the
	// messages a second about the same.
	minLeaseTime = 64 * time.Millisecond
	timePerGroup = 80 * time.Microsecond
	maxLeaseTime = 2 * time.Second
	maxLease     = 4096
)

func leaseTime(groups int) time.Duration {
	return min(max(time.Duration(groups)*timePerGroup, minLeaseTime), maxLeaseTime)
}

func leaseSize(estimate time.Duration, groups int) int {
	if estimate <= 0 {
		return 1
	}
	return int(min((leaseTime(groups)+estimate-1)/estimate, maxLease))
}

// Beyond this task time, a round trip is too small a share to be worth
// committing the next task to a group early.
func prefetchBelow(groups int) time.Duration { return time.Second + leaseTime(groups) }

// ReportEvery returns how much work a leader should gather before it reports.
func ReportEvery(groups int) time.Duration { return leaseTime(groups) / 4 }

// Window returns how many unfinished tasks a batch needs to keep every group
// supplied, given the estimated time of one, or zero if that is unknown.
func Window(estimate time.Duration, groups int) int {
	if estimate <= 0 {
		return 2 * groups
	}
	return min(4*groups*leaseSize(estimate, groups), max(1<<17, 256*groups))
}
