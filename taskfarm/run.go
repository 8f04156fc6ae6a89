package taskfarm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/worker"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Run starts a farm, calls program on rank 0 alone, and blocks on every rank
// until program has returned and, if it returned nil, its tasks have ended.
//
// When ctx ends on any rank the run stops: the contexts of program and of the
// running tasks end, results that arrive within the grace period are kept, and
// the other tasks stay pending. If that leaves work undone the error is a
// *[Stopped], which wraps the cause of rank 0's ctx.
//
// Under a launcher, a process can call Run once; for more, use [comm.Run] and
// [Config.Comm].
func Run(ctx context.Context, config Config, program func(context.Context, *Farm) error) error {
	config, err := config.withDefaults()
	if err != nil {
		return err
	}
	l := launch{config: config, program: program, functions: definedFunctions(), began: time.Now()}
	if config.Comm != nil {
		return l.serve(ctx, config.Comm)
	}
	return comm.Run(config.Ranks, func(world *comm.Comm) error { return l.serve(ctx, world) })
}

type launch struct {
	config    Config
	program   func(context.Context, *Farm) error
	functions map[string]worker.Function
	began     time.Time
}

// serve is one rank's part.
func (l *launch) serve(ctx context.Context, ranks *comm.Comm) error {
	connected, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	links, err := protocol.Connect(connected, ranks)
	if err != nil {
		return err
	}
	settings := worker.Settings{Functions: l.functions, Grace: l.config.Grace, StartTimeout: l.config.StartTimeout}
	if ranks.Rank() != 0 {
		worker.Serve(ctx, links, settings)
		return nil
	}
	go worker.Serve(ctx, links, settings)
	return l.direct(ctx, links)
}

// direct runs the dispatcher and the program.
func (l *launch) direct(ctx context.Context, links *protocol.Links) (err error) {
	c := l.config
	var folder *rundir.Writer
	if c.Dir != "" {
		folder, err = rundir.Create(c.Dir, c.Resume)
	}
	// The program's context ends only once the dispatcher knows why.
	programCtx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	d := dispatch.Start(links, dispatch.Settings{
		Folder: folder, GroupSize: c.GroupSize, RetryFailed: c.RetryFailed, AcceptChanges: c.AcceptChanges,
		NoStealing: c.NoStealing, StopAt: c.StopAt, Grace: c.Grace, Launched: l.began, Context: ctx, OnStop: stop,
	})
	if err == nil {
		err = l.call(programCtx, &Farm{launch: l, links: links, dispatcher: d})
	}
	timing, err := d.Close(err)
	if timing != nil && timing.Tasks > 0 && !c.Quiet {
		fmt.Fprintln(os.Stderr, timing)
	}
	return err
}

// call waits for the program, but after a stop only for a bounded time.
func (l *launch) call(ctx context.Context, f *Farm) error {
	returned := make(chan error, 1)
	go func() {
		err := errors.New("the program ended its goroutine without returning")
		defer func() {
			if p := recover(); p != nil {
				panic(p) // before Run can return and the process exit without its trace
			}
			returned <- err
		}()
		err = l.program(ctx, f)
	}()
	select {
	case err := <-returned:
		return err
	case <-f.dispatcher.Ended():
	}
	select {
	case err := <-returned:
		return err
	case <-time.After(l.config.Grace):
		return f.dispatcher.CutShort()
	}
}
