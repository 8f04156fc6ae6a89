package measure

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
)

// A Cost is what a program took: wall time, and the peak memory of its largest process.
type Cost struct {
	Time      time.Duration
	Megabytes float64
}

// Command prepares a program in the scratch folder.
func (b *Bench) Command(words ...string) *exec.Cmd {
	// On Linux a child starts with its parent's peak memory, so ours is reset.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = b.Dir
	return cmd
}

// Time runs a program to its end. A nil stdout discards.
func (b *Bench) Time(stdout io.Writer, words ...string) (Cost, error) {
	var stderr bytes.Buffer
	cmd := b.Command(words...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	began := time.Now()
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%q: %w\n%s", words, err, &stderr)
	}
	return Cost{time.Since(began), Peak(cmd)}, err
}

// Sample times `taskfarm sample`. Draws that fail their diagnostics are no error.
func (b *Bench) Sample(model, out string, flags ...string) (cost Cost, passed bool, err error) {
	cost, err = b.Time(nil, append([]string{b.Taskfarm, "sample", model, "--seed", "1", "--out", out}, flags...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return cost, false, nil
	}
	return cost, err == nil, err
}

// Output runs a program that times itself, and returns what it printed.
func Output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, exit.Stderr)
	}
	return out, err
}

// JSON decodes a program's Output into v.
func JSON(cmd *exec.Cmd, v any) error {
	out, err := Output(cmd)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, v)
}

// Peak returns the megabytes that a program's largest process held.
func Peak(cmd *exec.Cmd) float64 {
	if cmd.ProcessState == nil {
		return 0
	}
	return megabytes(cmd.ProcessState.SysUsage().(*syscall.Rusage))
}

// OwnPeak is Peak for this process.
func OwnPeak() (float64, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return megabytes(&usage), err
}

func megabytes(usage *syscall.Rusage) float64 {
	if runtime.GOOS == "linux" {
		return float64(usage.Maxrss) * 1024 / 1e6
	}
	return float64(usage.Maxrss) / 1e6
}
