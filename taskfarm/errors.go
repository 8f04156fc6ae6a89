package taskfarm

import (
	"context"
	"fmt"
	"strings"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Stopped is the error of a run that a signal, the time limit or a failure such
// as a full disk ended early. It matches [context.Canceled].
type Stopped = rundir.Stopped

// Changed is the error of a resume whose results would not match the recorded
// ones. Its Name says what has changed.
type Changed = dispatch.Changed

// A TaskError is one task's failure, after any retries.
type TaskError struct {
	Function string
	Index    int    // of the input, in its batch
	Input    string // as printed, if it is short
	ID       ID
	Rank     int // the member that failed first
	Kind     rundir.Outcome
	Message  string
}

func (e *TaskError) Error() string {
	task := fmt.Sprintf("%s: input %d", e.Function, e.Index)
	if e.Input != "" {
		task += " (" + e.Input + ")"
	}
	if e.Kind == rundir.Cancelled || e.Kind == rundir.SetAside {
		return task + ": " + e.Message
	}
	return fmt.Sprintf("%s on rank %d: %s", task, e.Rank, e.Message)
}

// Is matches the context errors for a task that timed out or was cancelled.
func (e *TaskError) Is(target error) bool {
	return e.Kind == rundir.TimedOut && target == context.DeadlineExceeded || e.Kind == rundir.Cancelled && target == context.Canceled
}

// Failures is the error of a [Func.Map] in which tasks failed, in input order.
type Failures []*TaskError

func (f Failures) Error() string {
	if len(f) == 1 {
		return f[0].Error()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d tasks failed:", len(f))
	for _, e := range f {
		text.WriteString("\n" + e.Error())
	}
	return text.String()
}

// Unwrap gives each failure to errors.Is and errors.As.
func (f Failures) Unwrap() []error {
	errs := make([]error, len(f))
	for i, e := range f {
		errs[i] = e
	}
	return errs
}
