package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/jobs/table"
)

// measured is one whole process.
type measured struct {
	StartUp                      float64 `json:"start_up"` // until the first task
	Method                       string  `json:"method"`
	seconds, megabytes, leastESS float64
}

func (m measured) rate() float64 { return m.leastESS / m.seconds }

func sample(dir string, flags ...string) (m measured, err error) {
	out := filepath.Join(dir, "run")
	defer os.RemoveAll(out)
	cmd := exec.Command(*binary, append([]string{"sample", filepath.Join(dir, "model.toml"), "--seed", "1", "--out", out}, flags...)...)
	began := time.Now()
	text, err := cmd.CombinedOutput()
	m.seconds = time.Since(began).Seconds()
	if err != nil && cmd.ProcessState.ExitCode() != 1 { // short chains fail their diagnostics
		return m, fmt.Errorf("%w\n%s", err, text)
	}
	m.megabytes = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6
	if runtime.GOOS == "linux" {
		m.megabytes *= 1024
	}
	if text, err = os.ReadFile(filepath.Join(out, "timing.json")); err != nil {
		return m, err
	}
	if m.leastESS, err = leastESS(filepath.Join(out, "summary.csv")); err != nil {
		return m, err
	}
	err = json.Unmarshal(text, &m)
	return m, err
}

func leastESS(path string) (float64, error) {
	file, err := table.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	data, err := file.Load(table.Request{Numbers: []string{"ess_bulk"}})
	if err != nil {
		return 0, err
	}
	return slices.Min(data.Numbers["ess_bulk"]), nil
}
