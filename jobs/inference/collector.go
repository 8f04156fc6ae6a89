package inference

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// TuneCollector suits the garbage collector to a process that only samples. Go's
// default lets a heap of rows double, yet collects a small heap so often that it
// shows. A ballast that is never touched takes no memory, and sets a floor. Making
// one starts a collection, so it waits for the first, which a small fit never needs.
func TuneCollector() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	const firstAt32MB = 800
	before := debug.SetGCPercent(firstAt32MB)
	var ballast []byte
	var tuned sync.Once
	runtime.AddCleanup(new([64]byte), func(percent int) {
		tuned.Do(func() {
			debug.SetGCPercent(percent)
			ballast = make([]byte, 192<<20)
		})
	}, 15)
	return func() {
		tuned.Do(func() {})
		runtime.KeepAlive(ballast)
		debug.SetGCPercent(before)
	}
}
