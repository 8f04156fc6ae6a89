// Package pace says how to wait for something that has to be polled. The longer
// a wait has lasted, the less a little more delay matters: so spin, then give
// the core to whoever wants it, then sleep for a fraction of the time waited.
package pace

import "time"

const (
	spinFor = 2 * time.Microsecond
	// YieldFor is how long a wait lasts before it sleeps.
	YieldFor = 2 * time.Millisecond

	// Tick is the sleep of a poller that nobody is waiting on.
	Tick        = time.Millisecond
	longestTick = 5 * time.Millisecond
)

var origin = time.Now()

// Now reads only the monotonic clock, at half the cost of time.Now.
func Now() time.Duration { return time.Since(origin) }

// Spin takes one step of a wait that has lasted so long. It returns false, at
// once, if the time has come to sleep.
func Spin(waited time.Duration) bool {
	if waited >= YieldFor {
		return false
	}
	if waited >= spinFor {
		yield()
	}
	return true
}

// Nap is how long to sleep in a wait that has lasted so long.
func Nap(waited time.Duration) time.Duration {
	return max(min(waited/8, Tick), min(waited/100, longestTick))
}
