package slurm

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"
)

// Follow waits for a job of a run and those that follow it. It copies their logs
// to output, tells notes of changes in the queue, and returns the last one's status.
func Follow(ctx context.Context, dir, id string, output, notes io.Writer) (int, error) {
	var last record
	logs := map[string]int64{} // how much of each has been copied; jobs may share one
	for id != "" {
		if err := followJob(ctx, id, logs, output, notes); err != nil {
			return 0, err
		}
		r, err := readRecord(dir, id)
		if err != nil {
			return 0, err
		}
		if id = r.Next; r.Outcome != unneeded {
			last = r
		}
	}
	if last.Outcome == "" {
		return 0, fmt.Errorf("job %s was cancelled or killed before the run finished: submit it again with --out %s --resume", last.ID, quote(dir))
	}
	return last.jobStatus(), nil
}

func followJob(ctx context.Context, id string, logs map[string]int64, output, notes io.Writer) error {
	const patience = 10 * time.Minute // for a controller that does not answer
	began, answered := time.Now(), time.Now()
	var log, shown string
	for {
		jobs, err := lookUp(ctx, id)
		if err == nil {
			answered = time.Now()
		} else if time.Since(answered) > patience {
			return err
		}
		if len(jobs) == 1 && jobs[0].String() != shown && jobs[0].State != "COMPLETING" {
			shown, began = jobs[0].String(), time.Now()
			fmt.Fprintln(notes, "taskfarm:", shown)
		}
		if log == "" {
			log = logPath(ctx, id)
		}
		logs[log] += copyFrom(log, logs[log], output)
		if err == nil && len(jobs) == 0 {
			return nil
		}
		// The controller serves the whole cluster: ask less often as time passes.
		select {
		case <-time.After(min(250*time.Millisecond+time.Since(began)/20, 30*time.Second)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func logPath(ctx context.Context, id string) string {
	answer, _ := ask(ctx, "scontrol", "show", "job", id)
	if found := regexp.MustCompile(`(?m)^\s*StdOut=(.+)$`).FindStringSubmatch(answer); found != nil {
		return found[1]
	}
	return ""
}

// copyFrom copies what a file has past an offset. It opens the file afresh, since
// only then does NFS show what another node has written.
func copyFrom(path string, offset int64, output io.Writer) (copied int64) {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	copied, _ = io.Copy(output, io.NewSectionReader(file, offset, 1<<62))
	return copied
}
