package main

import (
	"testing"
	"time"
)

func TestASlowDispatcherShowsAsDeadTime(t *testing.T) {
	const ranks, tasks = 64, 50
	// At 100 ms a message the dispatcher serves 10 tasks a second, so 10 ranks of 64 work.
	slow := simulate(costs{Receive: 100 * time.Millisecond}, ranks, tasks, time.Second)
	quick := simulate(costs{}, ranks, tasks, time.Second)
	if slow.finished != ranks*tasks || quick.finished != ranks*tasks {
		t.Fatalf("%d and %d tasks finished", slow.finished, quick.finished)
	}
	if slow.deadTime < 1-10.0/ranks || quick.deadTime > 0.05 {
		t.Fatalf("dead time is %.3f with a slow dispatcher and %.3f with a free one", slow.deadTime, quick.deadTime)
	}
}
