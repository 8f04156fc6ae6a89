//go:build !linux

package pace

import (
	"runtime"
	"time"
)

func yield() { runtime.Gosched() }

// Alarm lets one goroutine sleep until others wake it.
type Alarm struct{ rung chan struct{} }

// NewAlarm returns an alarm that has not rung.
func NewAlarm() *Alarm { return &Alarm{make(chan struct{}, 1)} }

// Ring ends the present sleep, or else the next.
func (a *Alarm) Ring() {
	select {
	case a.rung <- struct{}{}:
	default:
	}
}

// Sleep sleeps for at most d.
func (a *Alarm) Sleep(d time.Duration) {
	select {
	case <-a.rung:
	case <-time.After(d):
	}
}
