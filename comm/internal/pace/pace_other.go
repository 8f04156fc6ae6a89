//go:build !linux

package pace

import (
	"runtime"
	"time"
)

func yield() { runtime.Gosched() }

// Sleep sleeps for less than a Tick.
func Sleep(d time.Duration) { time.Sleep(d) }
