// Package fit keeps DIR/fit.json: what a report needs to know about a finished
// `sample` run without reading the model or the data again.
package fit

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// File is the record's name in a run folder.
const File = "fit.json"

// Record describes the outcome of one run.
type Record struct {
	Model       string   `json:"model"`
	Data        string   `json:"data"`
	Method      string   `json:"method"` // "exact" or "sharded"
	Rows        int      `json:"rows"`
	Chains      int      `json:"chains"`
	Draws       int      `json:"draws"` // in each chain
	Divergences int      `json:"divergences"`
	Seed        uint64   `json:"seed"`
	Passed      bool     `json:"passed"`
	Verdict     []string `json:"verdict"` // plain sentences
	Fitted      []Series `json:"fitted,omitempty"`
	Sets        []Set    `json:"sets,omitempty"` // only when many data sets were fitted
}

// Series pairs a bounded sample of one likelihood's observations with the
// model's fitted values. All are finite.
type Series struct {
	Name     string    `json:"name"`
	Observed []float64 `json:"observed"`
	Fitted   []float64 `json:"fitted"`
}

// Set is the outcome for one of many data sets. Error is set if it has no draws.
type Set struct {
	Name    string   `json:"name"`
	Passed  bool     `json:"passed"`
	Verdict []string `json:"verdict,omitempty"`
	Error   string   `json:"error,omitempty"`
	Folder  string   `json:"folder,omitempty"` // holds its draws; relative to the run folder
}

// Read loads a run folder's record. The error wraps os.ErrNotExist if the
// folder holds no finished `sample` run.
func Read(dir string) (*Record, error) {
	path := filepath.Join(dir, File)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Record
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &r, nil
}
