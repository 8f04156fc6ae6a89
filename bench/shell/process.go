package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"
)

// A bench runs programs in a scratch folder.
type bench struct{ taskfarm, dir string }

// A cost is what a program took: wall time, and the peak memory of its largest process.
type cost struct {
	time      time.Duration
	megabytes float64
}

func (b *bench) command(words ...string) *exec.Cmd {
	// The kernel counts our own peak memory towards a child's, so shrink and reset it.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = b.dir
	return cmd
}

// time runs a program to its end. A nil stdout discards.
func (b *bench) time(stdout io.Writer, words ...string) (cost, error) {
	var stderr bytes.Buffer
	cmd := b.command(words...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%q: %w\n%s", words, err, &stderr)
	}
	return cost{time.Since(began), peak(cmd)}, nil
}

func peak(cmd *exec.Cmd) float64 {
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

// write makes a file of n lines, each with its number in place of %d.
func (b *bench) write(name string, n int, line string) error {
	file, err := os.Create(filepath.Join(b.dir, name))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for i := range n {
		fmt.Fprintf(out, line+"\n", i+1)
	}
	return cmp.Or(out.Flush(), file.Close())
}
