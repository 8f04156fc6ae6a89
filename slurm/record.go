package slurm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// What a submission keeps in its run folder, beside a record ID.json for each job.
const (
	subfolder  = "slurm"
	scriptFile = "job.sh"
	inputFile  = "stdin"
)

// record is one job of a run. Each has its own file, since appending to a shared
// one from several nodes is not safe on NFS.
type record struct {
	ID     string `json:"id"`
	Name   string `json:"name"`            // tells the job from a later one with the same id
	Repeat int    `json:"repeat"`          // 0 for the job that was submitted
	After  string `json:"after,omitempty"` // the job that queued this one
	Next   string `json:"next,omitempty"`  // the job that this one queued

	Started  bool    `json:"started"`
	Progress int     `json:"progress"` // the run's, when the job first started
	Outcome  outcome `json:"outcome,omitempty"`
	Status   int     `json:"status"` // the command's
}

func recordPath(dir, id string) string { return filepath.Join(dir, subfolder, id+".json") }

func readRecord(dir, id string) (r record, err error) {
	data, err := os.ReadFile(recordPath(dir, id))
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s: %w", recordPath(dir, id), err)
	}
	return r, nil
}

// records returns a run's jobs, oldest first.
func records(dir string) ([]record, error) {
	entries, _ := os.ReadDir(filepath.Join(dir, subfolder))
	var all []record
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			r, err := readRecord(dir, id)
			if err != nil {
				return nil, err
			}
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b record) int { return cmp.Or(len(a.ID)-len(b.ID), strings.Compare(a.ID, b.ID)) })
	return all, nil
}

func (r record) save(dir string) error { return r.write(dir, os.Rename) }

// create is save, unless the job has been quick enough to write its own record.
func (r record) create(dir string) error {
	err := r.write(dir, os.Link)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil { // some file systems have no links
		return r.save(dir)
	}
	return nil
}

// write lets readers see the record whole or not at all.
func (r record) write(dir string, publish func(draft, path string) error) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	path := recordPath(dir, r.ID)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, append(data, '\n'), 0o666); err != nil {
		return err
	}
	return publish(draft, path)
}
