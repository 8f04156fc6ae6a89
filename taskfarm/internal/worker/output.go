package worker

import (
	"io"
	"sync"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
)

const (
	outputPiece = 1 << 20
	outputDelay = 500 * time.Millisecond
)

// An output sends one stream of a task to the dispatcher. It waits for each
// piece to be stored, so a task that prints faster than the disk slows down.
type output struct {
	task   *Task
	stream byte

	mu     sync.Mutex
	buffer []byte
	timer  *time.Timer
	closed bool
}

// Output returns the task's output (0) or error output (1).
func (t *Task) Output(stream int) io.Writer { return &t.more().outputs[stream] }

func (o *output) Write(p []byte) (written int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return 0, errEnded
	}
	for written < len(p) {
		n := min(len(p)-written, outputPiece-len(o.buffer))
		o.buffer = append(o.buffer, p[written:written+n]...)
		written += n
		if len(o.buffer) == outputPiece {
			if err := o.flush(true); err != nil {
				return written, err
			}
			o.buffer = make([]byte, 0, outputPiece+64) // with room for the request's trailer
		}
	}
	if o.timer == nil {
		o.timer = time.AfterFunc(outputDelay, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.timer = nil
			_ = o.flush(true) // a failure stops the run
		})
	}
	return written, nil
}

func (o *output) flush(wait bool) (err error) {
	if len(o.buffer) == 0 {
		return nil
	}
	piece := protocol.Request{Data: o.buffer, ID: o.task.ID, Stream: o.stream}
	o.buffer = nil
	if wait {
		_, err = o.task.worker.ask(protocol.Output, piece)
	} else {
		o.task.worker.send(protocol.Output, piece)
	}
	return err
}

// closeOutput gets the last pieces there before the result. A leader's travel
// the same way as its report, so only a peer has to wait.
func (x *extras) closeOutput() {
	for i := range x.outputs {
		o := &x.outputs[i]
		o.mu.Lock()
		_ = o.flush(!o.task.Leads()) // a failure stops the run
		if o.closed = true; o.timer != nil {
			o.timer.Stop()
		}
		o.mu.Unlock()
	}
}
