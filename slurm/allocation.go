package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
)

// Allocation is what SLURM has given the job that this process runs in.
type Allocation struct {
	JobID       string
	Nodes       []Node
	Tasks       int // as asked for; 0 if the job did not say
	CPUsPerTask int
	GPUs        int // on this node
}

// Node is a job's share of one node.
type Node struct {
	Name string
	CPUs int
}

// Current reads the allocation from the environment. Outside a job it returns nil.
func Current() (*Allocation, error) {
	id, list, counts := os.Getenv("SLURM_JOB_ID"), os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_JOB_CPUS_PER_NODE")
	if id == "" {
		return nil, nil
	}
	a := &Allocation{JobID: id, Tasks: number("SLURM_NTASKS"), CPUsPerTask: max(1, number("SLURM_CPUS_PER_TASK")), GPUs: number("SLURM_GPUS_ON_NODE")}
	if list == "" || counts == "" { // as in a shell that ssh has opened in the job
		return a, nil
	}
	names, err := expandHosts(list)
	if err != nil {
		return nil, fmt.Errorf("SLURM_JOB_NODELIST=%s: %w", list, err)
	}
	cpus, err := expandCounts(counts)
	if err != nil {
		return nil, fmt.Errorf("SLURM_JOB_CPUS_PER_NODE=%s: %w", counts, err)
	}
	for i, name := range names {
		// A step on some of the job's nodes may list those alone beside all the counts.
		a.Nodes = append(a.Nodes, Node{name, cpus[min(i, len(cpus)-1)]})
	}
	return a, nil
}

func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable))
	return n
}

// Ranks is how many ranks a launcher should start: the tasks that the job asked
// for, or else as many as its cores hold.
func (a *Allocation) Ranks() int {
	fit := 0
	for _, node := range a.Nodes {
		fit += max(1, node.CPUs/a.CPUsPerTask)
	}
	return cmp.Or(a.Tasks, fit, 1)
}

// Unlaunched reports whether this process has the allocation to itself: no
// launcher, job step or farmed task started it.
func (a *Allocation) Unlaunched() bool {
	const firstSpecialStep = 0xfffffff0 // the batch script, salloc's shell and the like
	step, err := strconv.ParseUint(os.Getenv("SLURM_STEP_ID"), 10, 32)
	inStep := err == nil && step < firstSpecialStep
	return !inStep && comm.Launcher() == "" && os.Getenv(taskVariable) == ""
}

// Span returns when the job began and when its time runs out. The end is zero if
// there is no limit.
func (a *Allocation) Span(ctx context.Context) (start, end time.Time, err error) {
	// squeue knows of a limit that has been changed, and of any before SLURM 23.02.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	answer, err := ask(ctx, "squeue", "--noheader", "--jobs="+a.JobID, "--format=%A %S %e %l")
	times := []string{os.Getenv("SLURM_JOB_START_TIME"), os.Getenv("SLURM_JOB_END_TIME")}
	for line := range strings.Lines(answer) {
		// The last job of an array has the array's id, so its siblings are listed too.
		if fields := strings.Fields(line); len(fields) == 4 && fields[0] == a.JobID {
			if fields[3] == "UNLIMITED" {
				return start, end, nil
			}
			times = fields[1:]
		}
	}
	from, fromErr := strconv.ParseInt(times[0], 10, 64)
	to, toErr := strconv.ParseInt(times[1], 10, 64)
	if fromErr != nil || toErr != nil {
		return start, end, fmt.Errorf("cannot tell when job %s ends: %w", a.JobID, cmp.Or(err, fmt.Errorf("squeue answered %q", answer)))
	}
	return time.Unix(from, 0), time.Unix(to, 0), nil
}

// StopAt is when a run should stop so as to be saved before the job ends, or zero
// if the job has no limit. With before at 0 it leaves a default margin.
func (a *Allocation) StopAt(ctx context.Context, before time.Duration) (time.Time, error) {
	start, end, err := a.Span(ctx)
	if end.IsZero() {
		return end, err
	}
	return end.Add(-cmp.Or(before, defaultMargin(end.Sub(start), time.Until(end)))), nil
}

// defaultMargin is a twentieth of the limit, within reason, and leaves a run that
// starts late in the job some time to work.
func defaultMargin(limit, remaining time.Duration) time.Duration {
	return max(0, min(max(limit/20, 15*time.Second), 5*time.Minute, remaining/2))
}
