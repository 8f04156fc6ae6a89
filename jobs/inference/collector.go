package inference

import (
	"os"
	"runtime"
	"runtime/debug"
)

// TuneCollector suits the garbage collector to a process that only samples. Go's
// default lets a heap of rows double, yet collects a small heap so often that it
// shows. A ballast that is never touched takes no memory, and sets a floor.
func TuneCollector() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	ballast, before := make([]byte, 192<<20), debug.SetGCPercent(15)
	return func() {
		runtime.KeepAlive(ballast)
		debug.SetGCPercent(before)
	}
}
