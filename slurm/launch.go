package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Work is what each job of a run does.
type Work struct {
	Command    []string
	Dir        string   // the run folder
	Launcher   Launcher // nil runs the command once, on the first node
	StopBefore time.Duration
	Repeat     int // further jobs allowed
}

// Launch is the body of a batch job. It runs the command across the allocation,
// with the time to stop and the run folder in its environment, and decides whether
// another job follows. It returns the job's exit status.
func (w Work) Launch(ctx context.Context, a *Allocation, notes io.Writer) (int, error) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1)
	defer signal.Stop(signals)

	link, err := w.join(ctx, a.JobID, notes)
	if err != nil || link.Outcome != "" {
		return link.jobStatus(), err
	}
	stopAt, err := a.StopAt(ctx, w.StopBefore)
	if err != nil {
		fmt.Fprintln(notes, "taskfarm:", err)
	}
	status, terminated, err := w.run(a, stopAt, signals)
	if err != nil {
		return 0, errors.Join(err, link.conclude(ctx, failed, ownError))
	}
	run := survey(w.Dir)
	if sig := run.stoppedBy(a.JobID); sig != 0 {
		status = 128 + int(sig)
	}
	if terminated || status != 0 && !run.complete() && requeueIfPreempted(ctx, a.JobID) {
		// Cancelled, pre-empted or requeued: whichever job runs next takes stock.
		return status, nil
	}
	outOfTime := status == 128+int(syscall.SIGUSR1) || !stopAt.IsZero() && time.Now().After(stopAt)
	err = link.conclude(ctx, run.judge(link.record, status, outOfTime), status)
	return link.jobStatus(), err
}

// WillSeeStop reports whether this process runs under Launch, and dir is the folder
// that Launch reads and records that a signal has stopped this job's run.
func WillSeeStop(dir string) bool {
	dir, err := filepath.Abs(dir)
	return err == nil && dir == os.Getenv(folderVariable) && survey(dir).stoppedBy(os.Getenv("SLURM_JOB_ID")) != 0
}

// requeueIfPreempted is for pre-emption with a grace time, when SIGTERM goes to the
// ranks alone. SLURM would take a job that then ends promptly to have failed.
func requeueIfPreempted(ctx context.Context, id string) bool {
	job, _ := ask(ctx, "scontrol", "show", "job", id)
	if !regexp.MustCompile(`\sPreemptTime=\d`).MatchString(job) {
		return false
	}
	if strings.Contains(job, " Requeue=1 ") {
		_, _ = ask(ctx, "scontrol", "requeue", id) // failing that, the follower takes over
	}
	return true
}

func (w Work) run(a *Allocation, stopAt time.Time, signals <-chan os.Signal) (status int, terminated bool, err error) {
	words := w.Launcher.around(a, w.Command)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), folderVariable+"="+w.Dir)
	if !stopAt.IsZero() {
		cmd.Env = append(cmd.Env, fmt.Sprint(stopAtVariable, "=", stopAt.Unix()))
	}
	if err := cmd.Start(); err != nil {
		return 0, false, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	var seen []os.Signal
	for {
		select {
		case sig := <-signals:
			// SLURM sends SIGTERM to every process of a job, and to many programs a
			// second one means "do not tidy up".
			if seen = append(seen, sig); sig != syscall.SIGTERM {
				_ = cmd.Process.Signal(sig)
			}
		case <-ended:
			return exitStatus(cmd.ProcessState), slices.Contains(seen, os.Signal(syscall.SIGTERM)), nil
		}
	}
}

func exitStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
