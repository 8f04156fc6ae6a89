package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Job is a job in the queue.
type Job struct {
	ID     string `json:"id"`
	State  string `json:"state"`            // as squeue has it: PENDING, RUNNING, ...
	Reason string `json:"reason,omitempty"` // why it waits, if it does
	Nodes  string `json:"nodes,omitempty"`  // where it runs, if it does
	name   string
}

func (j Job) String() string {
	line := fmt.Sprintf("job %s is %s", j.ID, strings.ToLower(strings.ReplaceAll(j.State, "_", " ")))
	switch {
	case j.Nodes != "":
		return line + " on " + j.Nodes
	case j.Reason != "":
		return line + " (" + j.Reason + ")"
	}
	return line
}

// Queued returns the jobs of a run folder that are still in the queue, oldest
// first. It does not ask SLURM about a folder that has none unfinished.
func Queued(ctx context.Context, dir string) ([]Job, error) {
	all, err := records(dir)
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	var ids []string
	for _, r := range all {
		if r.Outcome == "" {
			ids, names[r.ID] = append(ids, r.ID), r.Name
		}
	}
	jobs, err := lookUp(ctx, ids...)
	return slices.DeleteFunc(jobs, func(j Job) bool { return names[j.ID] != "" && j.name != names[j.ID] }), err
}

// Cancel cancels the jobs that Queued returns, and any that would follow them.
func Cancel(ctx context.Context, dir string) (cancelled []Job, err error) {
	// A job may queue its follower just as it is cancelled, so look again.
	for {
		jobs, err := Queued(ctx, dir)
		jobs = slices.DeleteFunc(jobs, func(j Job) bool {
			return slices.ContainsFunc(cancelled, func(done Job) bool { return done.ID == j.ID })
		})
		if err != nil || len(jobs) == 0 {
			return cancelled, err
		}
		for _, job := range slices.Backward(jobs) { // or the follower would start
			if _, err := ask(ctx, "scancel", "--quiet", job.ID); err != nil {
				return cancelled, err
			}
			cancelled = append(cancelled, job)
		}
	}
}

// lookUp returns those of the jobs that have not ended, in the order given.
func lookUp(ctx context.Context, ids ...string) ([]Job, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	answer, err := ask(ctx, "squeue", "--noheader", "--jobs="+strings.Join(ids, ","), "--format=%A|%T|%r|%N|%j")
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") { // which means long gone
		return nil, err
	}
	var jobs []Job
	for line := range strings.SplitSeq(answer, "\n") {
		if f := strings.SplitN(line, "|", 5); len(f) == 5 && slices.Contains(ids, f[0]) {
			jobs = append(jobs, Job{ID: f[0], State: f[1], Reason: strings.TrimPrefix(f[2], "None"), Nodes: f[3], name: strings.TrimSpace(f[4])})
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return jobs, nil
}

// describe returns what the queue knows of a job that has just been submitted.
func describe(ctx context.Context, id string) Job {
	if jobs, _ := lookUp(ctx, id); len(jobs) == 1 {
		return jobs[0]
	}
	return Job{ID: id, State: "SUBMITTED"}
}
