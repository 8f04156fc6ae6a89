package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Submit queues the script that Script returned, and keeps a copy in the run
// folder. If sbatch refuses, nothing is left behind. Its warnings go to notes.
func (s Submission) Submit(ctx context.Context, script string, notes io.Writer) (job Job, err error) {
	queued, err := Queued(ctx, s.Dir)
	if err != nil {
		return job, err
	}
	if len(queued) > 0 {
		return job, fmt.Errorf("%s already has job %s in the queue: wait for it, or cancel it with `taskfarm cancel %s`", s.Dir, queued[0].ID, quote(s.Dir))
	}
	undo, err := s.prepare(script)
	if err == nil {
		job.ID, err = enqueue(ctx, script, notes)
	}
	if err != nil {
		undo()
		return job, err
	}
	job = describe(ctx, job.ID)
	r := record{ID: job.ID, Name: job.name}
	if err := r.create(s.Dir); err != nil {
		_, cancelErr := ask(ctx, "scancel", job.ID)
		undo()
		return job, errors.Join(err, cancelErr)
	}
	return job, nil
}

// prepare writes what the job needs, and returns a function that takes it back.
func (s Submission) prepare(script string) (undo func(), err error) {
	var steps []func()
	undo = func() {
		for _, step := range steps {
			defer step() // last first
		}
	}
	folder := filepath.Join(s.Dir, subfolder)
	for dir := folder; missing(dir); dir = filepath.Dir(dir) {
		steps = append([]func(){func() { os.Remove(dir) }}, steps...)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return undo, err
	}
	for name, data := range map[string][]byte{scriptFile: []byte(script), inputFile: s.Input} {
		if data == nil {
			continue
		}
		path := filepath.Join(folder, name)
		if earlier, err := os.ReadFile(path); err == nil {
			steps = append(steps, func() { _ = os.WriteFile(path, earlier, 0o666) })
		} else {
			steps = append(steps, func() { os.Remove(path) })
		}
		if err := os.WriteFile(path, data, 0o666); err != nil {
			return undo, err
		}
	}
	return undo, nil
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func enqueue(ctx context.Context, script string, notes io.Writer, args ...string) (id string, err error) {
	answer, warnings, err := converse(ctx, script, "sbatch", append(args, "--parsable")...)
	if err != nil {
		return "", err
	}
	if warnings != "" {
		fmt.Fprintln(notes, warnings)
	}
	// A site's wrapper may print more than the id, or may not pass --parsable on.
	found := regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:;.*)?$`).FindStringSubmatch(answer)
	if found == nil {
		return "", fmt.Errorf("sbatch gave no job id: %q", answer)
	}
	return found[1], nil
}
