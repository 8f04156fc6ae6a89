package dispatch

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Running out of time counts as the signal that warns of it.
var (
	errWallTime = &protocol.Stopped{Reason: "stopped before the wall-time limit", Signal: syscall.SIGUSR1}
	errTooLate  = &protocol.Stopped{Reason: "stopped before the wall-time limit: no task could finish in the time left", Signal: syscall.SIGUSR1}
	errClosed   = &protocol.Stopped{Reason: "the run has ended"}
)

// shutdown is the way out: ask every rank to stop, wait for tasks for at most
// Grace, wait for the program, then tell the ranks to exit.
type shutdown struct {
	closing    bool // the program has returned
	alive      int
	graceTimer *time.Timer
	graceOver  bool
	exiting    bool
	accounts   int
}

func (d *Dispatcher) heedContext() {
	if cause := context.Cause(d.Context); cause != nil {
		d.halt(protocol.AsStopped(cause))
	}
}

// stopping tells a submitter whose context has ended whether the whole run is
// stopping. It may have heard that from the run's context before the dispatcher.
func (d *Dispatcher) stopping() bool {
	if d.Cause() == nil && d.Context.Err() != nil {
		d.wait(d.heedContext)
	}
	return d.Cause() != nil
}

// interruption returns why ctx ended, and notes it if that was the run's stop.
func (d *Dispatcher) interruption(ctx context.Context) error {
	if d.stopping() {
		return d.CutShort()
	}
	return context.Cause(ctx)
}

// Cause returns why the run is stopping, or nil if it is not.
func (d *Dispatcher) Cause() error {
	if cause := d.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Ended is closed after a stop, when no more results will be delivered.
func (d *Dispatcher) Ended() <-chan struct{} { return d.ended }

// CutShort notes that the stop left work undone, and returns its cause.
func (d *Dispatcher) CutShort() error {
	if d.Cause() != errClosed {
		d.cutShort.Store(true)
	}
	return d.Cause()
}

func (d *Dispatcher) halt(cause error) {
	if !d.cause.CompareAndSwap(nil, &cause) {
		return
	}
	d.OnStop(cause)
	d.tellAll(protocol.Stop, protocol.Marshal(protocol.AsStopped(cause)))
	d.graceTimer = time.AfterFunc(d.Grace, func() { d.do(func() { d.graceOver = true }) })
}

func (d *Dispatcher) tellAll(tag int, data []byte) {
	for rank := range d.leaders {
		protocol.Post(d.links.Orders, rank, tag, data)
	}
}

// onAlive records the stop as soon as it is known not to be a crash: a launcher
// sends the same signal when one rank dies, and may kill the rest a second later.
func (d *Dispatcher) onAlive() {
	if d.alive++; d.alive == len(d.leaders) && d.begun && d.Cause() != errClosed {
		d.note(rundir.StopFor(d.Cause()))
	}
}

func (d *Dispatcher) windDown() {
	if d.closing && d.open == 0 {
		d.halt(errClosed)
	}
	if d.Cause() == nil || d.alive < len(d.leaders) || d.scheduler.Busy() > 0 && !d.graceOver {
		return
	}
	if !d.singles.over {
		d.graceTimer.Stop()
		d.abandonSingles()
		close(d.ended)
	}
	if d.closing && !d.exiting && d.saving == 0 {
		d.exiting = true
		d.tellAll(protocol.Exit, nil)
	}
}

// Close ends the run after the program returned err, and returns the run's
// error. If err is nil it first waits for the tasks that were submitted. The
// timing is nil if the launch failed before it took a task.
func (d *Dispatcher) Close(err error) (*Timing, error) {
	d.do(func() {
		if d.closing = true; err != nil {
			d.halt(errClosed)
		}
	})
	<-d.done
	if cause := d.Cause(); cause != errClosed && (err != nil || d.open > 0 || d.cutShort.Load()) {
		err = cause // whatever the program made of it
	}
	if !d.begun && err != nil && protocol.AsStopped(err).Signal == 0 && !errors.Is(err, ErrDeliberate) {
		if d.Folder != nil {
			_ = d.Folder.Discard() // err matters more
		}
		return nil, err
	}
	timing := d.summarize()
	return timing, d.closeBooks(timing, err)
}

// ErrDeliberate marks the errors with which a program ends after doing its work.
var ErrDeliberate = errors.New("deliberate exit")

func (d *Dispatcher) closeBooks(timing *Timing, err error) error {
	if d.Folder == nil {
		return err
	}
	if d.broken {
		_ = d.Folder.Close() // it repeats the error that stopped the run
		return err
	}
	d.begin()
	deliberate := errors.Is(err, ErrDeliberate)
	if deliberate {
		d.note(rundir.StopFor(nil))
	} else {
		d.note(rundir.StopFor(err))
	}
	d.saveTally()
	failure := errors.Join(d.Folder.SaveTiming(timing.withNotes(d.notes)), d.Folder.Close())
	if failure != nil && (err == nil || deliberate) {
		return failure
	}
	return err
}
