package inference

import (
	"os"
	"runtime/debug"
)

var ballast []byte

// TuneCollector suits the garbage collector to a process that only samples. Go's
// default lets a heap of rows double, yet collects a small heap so often that it
// shows. A ballast that is never touched takes no memory, and sets a floor.
func TuneCollector() {
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, 192<<20)
		debug.SetGCPercent(15)
	}
}
