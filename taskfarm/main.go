package taskfarm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
)

// Main is [Run] under [Signals], followed by [Exit]. It does not return.
func Main(config Config, program func(context.Context, *Farm) error) {
	Exit(Run(Signals(context.Background()), config, program))
}

// Signals returns a context that ends, with a *[Stopped] as its cause, on
// SIGINT, SIGTERM, SIGUSR1 or a hang-up. A second SIGINT ends the process.
func Signals(parent context.Context) context.Context {
	ctx, stop := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1)
	if !signal.Ignored(syscall.SIGHUP) { // nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		interrupts := 0
		for received := range signals {
			s := received.(syscall.Signal)
			stop(&Stopped{Reason: "stopped by " + unix.SignalName(s), Signal: s})
			if s == syscall.SIGINT {
				interrupts++
			}
			if interrupts > 1 {
				os.Exit(128 + int(s)) // every recorded result is already with the system
			}
		}
	}()
	return ctx
}

// ExitStatus is an error with which a program that has done its work chooses
// its exit status. [Exit] prints nothing for it, and the run counts as complete.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// Is marks the error as deliberate.
func (ExitStatus) Is(target error) bool { return target == dispatch.ErrDeliberate }

// Exit prints err and ends the process: with status 0 if err is nil, 128 plus
// the signal if one stopped the run, and otherwise 255.
//
// Only rank 0 prints or fails. A launcher kills every rank when one fails,
// which could be before rank 0 has said why. The exception is a rank that cannot
// load MPI, and so cannot tell rank 0.
func Exit(err error) {
	rank, _, _ := comm.Launched()
	if errors.Is(err, comm.ErrNoLibrary) {
		if rank != 0 {
			time.Sleep(rankZeroFirst)
		}
		complain(err)
		comm.Abort(255)
	}
	if err == nil || rank != 0 {
		os.Exit(0)
	}
	if status, ok := errors.AsType[ExitStatus](err); ok {
		comm.Exit(int(status))
	}
	complain(err)
	if stopped, ok := errors.AsType[*Stopped](err); ok && stopped.Signal != 0 {
		comm.Exit(128 + int(stopped.Signal))
	}
	comm.Exit(255)
}

// rankZeroFirst is time for the launcher to end the job, if rank 0 has the same
// error, before every other rank repeats it.
const rankZeroFirst = 5 * time.Second

func complain(err error) { fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err) }
