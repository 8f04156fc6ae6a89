package worker

import (
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

const (
	// Results wait for company until they take this much space, or the group's
	// reportEvery has passed. If a slow task holds them up, a timer sends them
	// this much later.
	reportBytes = 64 << 10
	reportSlack = 16 * time.Millisecond
	// A leader watches its current task this long before it answers a recall.
	recallPatience = time.Millisecond
)

// A reporter is a leader's unsent results and unanswered recall.
type reporter struct {
	report      wire.Writer
	reportSince time.Duration
	reportTimer *time.Timer
	recallTimer *time.Timer // non-nil while a recall waits
}

func (w *Worker) record(r *protocol.Result, reportEvery time.Duration) {
	first := len(w.report) == 0
	if first {
		w.reportSince = r.Started
	}
	r.Write(&w.report)
	switch {
	case w.leases.count == 0 || r.InBlob || len(w.report) >= reportBytes || r.Started+r.Took-w.reportSince >= reportEvery:
		w.sendReport()
	case first && w.reportTimer == nil:
		w.reportTimer = time.AfterFunc(reportEvery+reportSlack, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.sendReport()
		})
	case first:
		w.reportTimer.Reset(reportEvery + reportSlack)
	}
}

func (w *Worker) sendReport() {
	if len(w.report) > 0 {
		w.tell(protocol.Report, w.report)
		w.report = make(wire.Writer, 0, min(len(w.report)+len(w.report)/8, 2*reportBytes))
	}
}

// onRecall gives back everything if the current task turns out slow, and half
// if tasks are moving. Quick ones are often all gone before that is decided,
// which is cheaper than moving them.
func (w *Worker) onRecall() {
	if w.leases.count == 0 {
		w.giveBack(0)
		return
	}
	watched := w.current
	var timer *time.Timer
	timer = time.AfterFunc(recallPatience, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		switch {
		case w.recallTimer != timer: // already answered
		case w.current == nil:
			w.giveBack(w.leases.count / 2)
		case w.current == watched:
			w.giveBack(w.leases.count)
		default:
			w.giveBack((w.leases.count + 1) / 2)
		}
	})
	w.recallTimer = timer
}

func (w *Worker) giveBack(n int) {
	if w.recallTimer != nil {
		w.recallTimer.Stop()
		w.recallTimer = nil
	}
	w.leases.dropNewest(n)
	w.sendReport()
	w.tell(protocol.Returned, protocol.Marshal(n))
}
