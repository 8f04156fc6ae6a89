package shell

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/console"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/halt"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/scripts"
	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Run runs the job in the folder that cfg names. Under a launcher every rank calls it.
// If tasks did not succeed, the error is a [taskfarm.ExitStatus]: their number up to 101, or what Halt gives.
func (j *Job) Run(ctx context.Context, cfg taskfarm.Config) error {
	if err := j.validate(); err != nil {
		return err
	}
	if comm.Launcher() != "" {
		cfg.Ranks = 0 // the launcher has chosen
	}
	return comm.Run(j.inProcessRanks(cfg), func(world *comm.Comm) error {
		w, working, err := j.takeSeat(world, cfg.GroupSize)
		if w == nil || err != nil {
			return err
		}
		defer w.close()
		cfg := cfg
		cfg.Comm = working
		return taskfarm.Run(context.WithValue(ctx, workerKey{}, w), cfg, func(ctx context.Context, f *taskfarm.Farm) error {
			l := &launch{job: j, cfg: cfg, farm: f, console: console.New(j.Stdout, j.Stderr), held: map[int]outcome{}}
			if idle := max(world.Size(), cfg.Ranks) - working.Size(); idle > 0 && !cfg.Quiet {
				l.console.Say("taskfarm: there are cores, GPUs or file descriptors for %d tasks at once; idle ranks: %d", f.Groups(cfg.GroupSize), idle)
			}
			if err := l.run(ctx); err != nil || l.status() == 0 {
				return err
			}
			return taskfarm.ExitStatus(l.status())
		})
	})
}

type outcome = taskfarm.Result[input, Usage]

// A launch is one start or resume of a job, on the first rank.
type launch struct {
	job     *Job
	cfg     taskfarm.Config
	farm    *taskfarm.Farm
	console *console.Console
	feed    *feed
	halt    halt.Rule
	jobLog  *jobLog
	trial   trial
	scripts *scripts.Finder
	began   time.Time

	failures console.Failures
	held     map[int]outcome // for KeepOrder, by index
	printed  int

	mu       sync.Mutex
	progress console.Progress
}

func (l *launch) run(ctx context.Context) (err error) {
	l.halt, _ = halt.Parse(l.job.Halt) // validated
	l.scripts = scripts.NewFinder()
	synced, err := l.prepare(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, synced()) }()
	if err := l.writeSettings(); err != nil {
		return err
	}
	if l.jobLog, err = openJobLog(l.job.JobLog, l.cfg.Resume, l.cfg.Comm.Host(0)); err != nil {
		return err
	}
	defer l.jobLog.close()
	if l.cfg.RetryFailed {
		if err := list.Uncancel(l.farm.Dir()); err != nil {
			return err
		}
	}
	if l.feed, err = l.newFeed(); err != nil {
		return err
	}
	l.began = time.Now()
	err = l.stream(ctx)
	for _, index := range slices.Sorted(maps.Keys(l.held)) { // those that waited for a task that never ended
		err = cmp.Or(err, l.print(l.held[index]))
	}
	l.summarize()
	return err
}

func (l *launch) stream(ctx context.Context) error {
	if !l.cfg.Quiet {
		defer l.console.Follow(l.snapshot)()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() { cancel(l.feed.watch(ctx)) })
	options := []taskfarm.Option{taskfarm.Retries(l.job.Retries)}
	if l.job.Timeout > 0 {
		options = append(options, taskfarm.Timeout(time.Duration(l.job.Timeout)))
	}
	for o, err := range command.Stream(ctx, l.farm, l.feed.inputs(ctx, cancel), options...) {
		failure, failed := errors.AsType[*taskfarm.TaskError](err)
		if err != nil && !failed {
			return err
		}
		if err := l.record(o, failure); err != nil {
			return err
		}
		if l.halt.Met() && l.halt.Now {
			return nil
		}
		l.feed.ended()
	}
	return context.Cause(ctx)
}

// record takes in one task that has ended, now or in an earlier launch.
func (l *launch) record(o outcome, failure *taskfarm.TaskError) error {
	cancelled := failure != nil && failure.Kind == rundir.Cancelled
	l.count(o.Resumed, failure == nil, cancelled)
	if failure != nil && !cancelled {
		l.failures.Add(o.Input.Number, failure.Message, o.Value.LastWords)
	} else if failure == nil && l.job.Trial > 0 {
		l.trial.add(o)
	}
	if err := l.inOrder(o); err != nil || o.Resumed {
		return err
	}
	if !cancelled && l.halt.Count(exitStatus(o.Value, failure), l.feed.total()) {
		l.feed.stop()
		l.console.Say("taskfarm: halting (--halt %s) after task %d: %s", l.job.Halt, o.Input.Number, console.OneLine(shown(o.Input.Command, o.Value)))
	}
	return l.jobLog.add(o, failure)
}

func (l *launch) count(resumed, done, cancelled bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case done:
		l.progress.Done++
	case cancelled:
		l.progress.Cancelled++
	default:
		l.progress.Failed++
	}
	if resumed {
		l.progress.Resumed++
	}
}

func (l *launch) snapshot() console.Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress.Total, l.progress.Elapsed = l.feed.total(), time.Since(l.began)
	return l.progress
}

// exitStatus is what a shell would give for the task, and never 0 for a failure.
func exitStatus(u Usage, failure *taskfarm.TaskError) int {
	switch {
	case failure == nil:
		return 0
	case u.Signal != 0:
		return 128 + int(u.Signal)
	}
	return cmp.Or(u.Exit, 1)
}

func (l *launch) inOrder(o outcome) error {
	if !l.job.KeepOrder {
		return l.print(o)
	}
	for l.held[o.Index] = o; ; l.printed++ {
		next, ok := l.held[l.printed]
		if !ok {
			return nil
		}
		delete(l.held, l.printed)
		if err := l.print(next); err != nil {
			return err
		}
	}
}

func (l *launch) print(o outcome) error {
	if o.Resumed {
		return nil
	}
	err := l.console.Task(shown(o.Input.Tag, o.Value), o.Output, o.ErrorOutput)
	if errors.Is(err, syscall.EPIPE) {
		return &taskfarm.Stopped{Reason: "stopped because no one reads the output", Signal: syscall.SIGPIPE}
	}
	return err
}

func (l *launch) status() int {
	if l.halt.Met() {
		return l.halt.Status(l.feed.total())
	}
	return min(l.progress.Failed+l.progress.Cancelled, 101)
}
