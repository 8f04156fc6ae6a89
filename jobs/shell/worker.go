package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/keeper"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/place"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/result"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/template"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// Usage is what the journal keeps of a task besides its output and times. Run folders depend on the keys.
type Usage struct {
	Exit       int            `cbor:"1,keyasint,omitempty"` // 0 if a signal ended it
	Signal     syscall.Signal `cbor:"2,keyasint,omitempty"`
	CPU        time.Duration  `cbor:"3,keyasint,omitempty"` // user and system, over its whole tree
	PeakMemory uint64         `cbor:"4,keyasint,omitempty"` // bytes; 0 if too small and brief to measure
	Result     []byte         `cbor:"5,keyasint,omitempty"` // the JSON object it left in $TASKFARM_RESULT
	LastWords  string         `cbor:"6,keyasint,omitempty"` // the last line of a failed task's error output
	Slot       int            `cbor:"7,keyasint,omitempty"` // {%}; 0 if it never started
}

var command = taskfarm.Define("command", func(t *taskfarm.Task, in input) (Usage, error) {
	if t.Group().Rank() != 0 {
		return Usage{}, nil // it lends its cores to the leader
	}
	return t.Context().Value(workerKey{}).(*worker).run(t, in)
}, taskfarm.Version("1"))

type workerKey struct{}

// A worker runs the tasks of one rank.
type worker struct {
	job     *Job
	seat    *place.Seat
	environ []string
	keeper  *keeper.Keeper // started by the first task
}

func (w *worker) close() {
	if w.keeper != nil {
		w.keeper.Close()
		w.keeper = nil
	}
}

func (w *worker) run(t *taskfarm.Task, in input) (Usage, error) {
	if w.keeper == nil {
		var err error
		if w.keeper, err = keeper.Start(w.environment(t.Group()), localTemp()); err != nil {
			return Usage{}, fmt.Errorf("starting a process to watch the task: %w", err)
		}
	}
	slot := t.GroupIndex() + 1
	late := template.Late{Slot: strconv.Itoa(slot), Ranks: strconv.Itoa(t.Group().Size()), Hostfile: w.keeper.Hostfile()}
	var tail lastLine
	stdout, stderr := t.Output(), io.MultiWriter(t.ErrorOutput(), &tail)
	if in.Log != "" {
		log, err := createLog(late.Fill(in.Log))
		if err != nil {
			return Usage{}, err
		}
		defer log.Close()
		stdout, stderr = io.MultiWriter(stdout, log), io.MultiWriter(stderr, log)
	}
	report, err := w.keeper.Run(t.Context(), w.request(t, in, late), stdout, stderr)
	if err != nil || len(in.Command)+len(report.Result) > 1<<20 {
		w.close() // a keeper that has grown would hide later tasks' peak memory
	}
	if err != nil || report.Signalled || endsJobs(report, tail.tail) {
		awaitStop(t.Context(), report.Signalled)
	}
	usage := Usage{Exit: report.Exit, Signal: report.Signal, CPU: report.CPU, PeakMemory: report.PeakMemory, Slot: slot}
	resultErr := checkResult(report.Result)
	if resultErr == nil {
		usage.Result = report.Result
	}
	if err = cmp.Or(err, w.failure(t.Context(), report), resultErr); err != nil && report.Ending == keeper.Exited {
		usage.LastWords = tail.String()
	}
	return usage, err
}

func (w *worker) request(t *taskfarm.Task, in input, late template.Late) keeper.Request {
	r := keeper.Request{Command: in.Command, CPUs: w.seat.CPUs, Memory: uint64(w.job.Memory), Env: []string{
		"TASKFARM_TASK_ID=" + strconv.Itoa(in.Number), "TASKFARM_ATTEMPT=" + strconv.Itoa(t.Attempt()),
	}}
	if in.ArrayIndex != "" {
		r.Env = append(append(r.Env, "SLURM_ARRAY_TASK_ID="+in.ArrayIndex), in.ArrayEnv...)
	}
	// An array script often says `srun ./program`, which must then run here.
	placeSteps := in.ArrayIndex != "" && inSLURM && !w.job.MPI
	if placeSteps {
		r.Env = append(r.Env, "SLURM_HOSTFILE="+late.Hostfile)
	}
	if placeSteps || template.NeedsHostfile(in.Command) {
		r.Hosts = strings.Join(hostsOf(t.Group()), "\n") + "\n"
	}
	if r.Command = late.Fill(r.Command); w.job.MPI {
		r.Command = w.launched(r.Command, t.Group())
	}
	return r
}

// localTemp is the folder for temporary files, unless {hostfile} would need quoting there or it is missing on this node.
func localTemp() string {
	if dir := os.TempDir(); template.Plain(dir) && filepath.IsAbs(dir) && unix.Access(dir, unix.W_OK) == nil {
		return dir
	}
	return "/tmp"
}

func createLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.Create(path)
}

// endsJobs reports whether the task, or a command in it, died of a signal with which SLURM ends a whole job.
func endsJobs(r keeper.Report, errorOutput []byte) bool {
	if inSLURM && bytes.Contains(errorOutput, []byte("Terminated")) { // as bash says of a child
		return true
	}
	signal := cmp.Or(r.Signal, syscall.Signal(r.Exit-128))
	return r.Ending == keeper.Exited && (signal == syscall.SIGTERM || signal == syscall.SIGINT || signal == syscall.SIGUSR1)
}

// awaitStop gives a signal that reached the task first the time to reach us, so that the task stays pending.
func awaitStop(ctx context.Context, likely bool) {
	wait := 200 * time.Millisecond
	if likely {
		wait = 5 * time.Second
	}
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
}

func (w *worker) failure(ctx context.Context, r keeper.Report) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx) // even after an exit with 0: a script goes on when one of its commands is killed
	case r.Problem != "":
		return errors.New(r.Problem)
	case r.Ending == keeper.OutOfMemory || w.job.Memory > 0 && r.PeakMemory > uint64(w.job.Memory):
		return fmt.Errorf("used more than the memory limit of %s", w.job.Memory)
	case r.Signal != 0:
		return fmt.Errorf("killed by %s", unix.SignalName(r.Signal))
	case r.Exit != 0:
		return fmt.Errorf("exit status %d", r.Exit)
	}
	return nil
}

func checkResult(text []byte) error {
	if len(text) > keeper.MaxResult {
		return errors.New("$TASKFARM_RESULT is larger than 16 MiB; write the data to a file, and its name there")
	}
	if _, err := result.Parse(text); err != nil {
		return fmt.Errorf("$TASKFARM_RESULT is not a JSON object: %w", err)
	}
	return nil
}

// lastLine keeps the end of what is written to it.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(b []byte) (int, error) {
	const kept = 400
	l.tail = append(l.tail, b[max(len(b)-kept, 0):]...)
	l.tail = slices.Delete(l.tail, 0, max(len(l.tail)-kept, 0))
	return len(b), nil
}

func (l *lastLine) String() string {
	// R ends every error with the same line.
	text := bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimSpace(l.tail), []byte("Execution halted")))
	return strings.ToValidUTF8(string(text[bytes.LastIndexAny(text, "\r\n")+1:]), "?")
}
