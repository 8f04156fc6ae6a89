package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/taskfarm-hpc/farm/examples"
	"github.com/taskfarm-hpc/farm/jobs/table"
)

// A problem is an example at one size, written to a folder.
type problem struct {
	examples.Example
	dir   string
	model string // the peers' name for it
}

func (b *bench) problem(name string, rows int) (*problem, error) {
	example, err := examples.Find(name)
	if err != nil {
		return nil, err
	}
	example.Rows = rows
	dir, err := os.MkdirTemp(b.Dir, name)
	if err != nil {
		return nil, err
	}
	return &problem{example, dir, peersModel(name)}, example.Write(dir, rows)
}

func peersModel(example string) string {
	if example == "batches" {
		return "small"
	}
	model, _, _ := strings.Cut(example, "-")
	return model
}

// writeForPeers writes the data, with the x columns as a matrix X, and the true values as the starting point.
func (c *problem) writeForPeers() error {
	names, loaded, err := loadNumbers(filepath.Join(c.dir, "data.csv"))
	if err != nil {
		return err
	}
	data, x := map[string]any{"N": loaded.Rows}, make([][]float64, loaded.Rows)
	for _, name := range names {
		if !strings.HasPrefix(name, "x") {
			data[name] = loaded.Numbers[name]
			continue
		}
		for i, value := range loaded.Numbers[name] {
			x[i] = append(x[i], value)
		}
		data["X"], data["K"] = x, len(x[0])
	}
	start := map[string]any{}
	for name, value := range c.Truth {
		if !strings.Contains(name, "[") {
			start[name], start[name+"_"] = value, value // Stan reserves some names
		}
	}
	var beta []float64
	for j := range x[0] {
		if value, ok := c.Truth[fmt.Sprintf("beta[x%d]", j+1)]; ok {
			beta = append(beta, value)
			start["beta"] = beta
		}
	}
	return errors.Join(writeJSON(filepath.Join(c.dir, "data.json"), data), writeJSON(filepath.Join(c.dir, "init.json"), start))
}

func writeJSON(path string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o666)
}

// loadNumbers loads every column but the samplers' own, such as lp__.
func loadNumbers(path string) (names []string, data *table.Data, err error) {
	file, err := table.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	for _, name := range file.Columns() {
		if !strings.HasSuffix(name, "__") {
			names = append(names, name)
		}
	}
	data, err = file.Load(table.Request{Numbers: names})
	return names, data, err
}
