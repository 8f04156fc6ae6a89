package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// outcome is how a job left its run. The words are part of a record's format.
type outcome string

const (
	finished   outcome = "finished"    // nothing is left to do, whatever tasks failed
	unfinished outcome = "unfinished"  // it got further, and another job can go on
	stalled    outcome = "no progress" // another would do no better
	failed     outcome = "failed"      // the command ended with an error of its own
	unneeded   outcome = "not needed"  // the job before it ended the chain
)

const ownError = 255

// link is the present job's place in its chain.
type link struct {
	record
	dir   string
	notes io.Writer
}

// join records that the job has started and queues its follower. If the job has
// nothing to do, the link has an outcome already.
func (w Work) join(ctx context.Context, id string, notes io.Writer) (*link, error) {
	r, err := readRecord(w.Dir, id)
	l := &link{r, w.Dir, notes}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, err
	}
	l.ID, l.Name, l.Outcome = id, os.Getenv("SLURM_JOB_NAME"), ""
	if !l.Started { // else it has been requeued
		run := survey(w.Dir)
		if before, err := readRecord(w.Dir, l.After); err == nil {
			// A job that was killed has not said how it ended.
			if o := cmp.Or(before.Outcome, run.judge(before, ownError, true)); o != unfinished {
				fmt.Fprintf(notes, "taskfarm: job %s ended the run (%s), so this job has nothing to do\n", before.ID, o)
				l.Outcome = unneeded
				return l, l.save(w.Dir)
			}
		}
		l.Started, l.Progress = true, run.progress
	}
	if next, _ := readRecord(w.Dir, l.Next); l.Repeat < w.Repeat && (next.ID == "" || next.Outcome != "") {
		if err := l.queueFollower(ctx); err != nil {
			fmt.Fprintf(notes, "taskfarm: no job will follow this one: %v\n", err)
		}
	}
	return l, l.save(w.Dir)
}

// queueFollower submits this job's own script again, with any edits it has had.
func (l *link) queueFollower(ctx context.Context) error {
	l.Next = ""
	script, err := ask(ctx, "scontrol", "write", "batch_script", l.ID, "-")
	if err != nil {
		return err
	}
	id, err := enqueue(ctx, script+"\n", l.notes, "--dependency=afterany:"+l.ID, "--job-name="+l.Name, "--begin=now")
	if err != nil {
		return err
	}
	l.Next = id
	_, _ = ask(ctx, "scontrol", "release", id) // --hold, like --begin, was meant for the first job
	return record{ID: id, Name: l.Name, Repeat: l.Repeat + 1, After: l.ID}.save(l.dir)
}

// conclude records how the job ended, and cancels its follower unless it is needed.
func (l *link) conclude(ctx context.Context, o outcome, status int) error {
	l.Outcome, l.Status = o, status
	var err error
	if o != unfinished && l.Next != "" {
		if _, err = ask(ctx, "scancel", "--quiet", l.Next); err == nil {
			err, l.Next = os.Remove(recordPath(l.dir, l.Next)), ""
		}
	}
	switch {
	case o == unfinished && l.Next != "":
		fmt.Fprintf(l.notes, "taskfarm: job %s will continue the run\n", l.Next)
	case o == unfinished:
		fmt.Fprintf(l.notes, "taskfarm: the run is unfinished and no job follows: submit it again with --out %s --resume, and perhaps --repeat\n", quote(l.dir))
	case o == stalled:
		fmt.Fprintln(l.notes, "taskfarm: this job finished no task and saved no checkpoint, so no job follows; if time ran out, give the run more --time")
	}
	return errors.Join(err, l.save(l.dir))
}

// jobStatus makes SLURM show a job that hands on to another as COMPLETED.
func (r record) jobStatus() int {
	switch {
	case r.Outcome == finished, r.Outcome == unneeded:
		return r.Status
	case r.Outcome == unfinished && r.Next != "":
		return 0
	}
	return cmp.Or(r.Status, ownError)
}

// judge says how a job left the run. Launchers garble the exit status, so that
// counts only if the job wrote nothing in this folder's journal.
func (run runState) judge(job record, status int, outOfTime bool) outcome {
	switch {
	case !job.Started: // it was cancelled in the queue
		return unneeded
	case run.jobID != job.ID && status == 0:
		return finished
	case run.jobID != job.ID && outOfTime:
		return unfinished
	case run.jobID != job.ID:
		return failed
	case run.complete():
		return finished
	case run.stop != nil && run.stop.Signal == 0:
		return failed
	case run.progress > job.Progress:
		return unfinished
	}
	return stalled
}

// runState is what a journal says of its run. It is zero if there is no journal.
type runState struct {
	progress int          // tasks finished and checkpoints saved, ever
	jobID    string       // of the last launch
	stop     *rundir.Stop // of the last launch, unless it crashed
}

func (run runState) complete() bool { return run.stop != nil && run.stop.Complete }

func (run runState) stoppedBy(jobID string) syscall.Signal {
	if run.jobID != jobID || run.stop == nil {
		return 0
	}
	return run.stop.Signal
}

func survey(dir string) (run runState) {
	folder, err := rundir.Open(dir)
	if err != nil {
		return run
	}
	defer folder.Close()
	for entry := range folder.Records() {
		switch entry := entry.(type) {
		case *rundir.Launch:
			run.jobID, run.stop = entry.JobID, nil
		case *rundir.Stop:
			run.stop = new(*entry)
		case *rundir.Finish, *rundir.Checkpoint:
			run.progress++
		}
	}
	return run
}
