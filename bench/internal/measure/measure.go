// Package measure is the frame of the benchmarks that time whole commands.
package measure

import (
	"bufio"
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/examples"
)

// A Bench is the program to measure, and a scratch folder to run it in.
type Bench struct{ Taskfarm, Dir string }

// A Part is some rows of a table.
type Part struct {
	Name string
	Run  func(*Bench) error
}

// Main runs the parts that the flags ask for, each in a new folder.
func Main(header string, parts ...Part) {
	var names []string
	for _, p := range parts {
		names = append(names, p.Name)
	}
	only := flag.String("only", "", fmt.Sprint("run one part of ", names))
	binary := flag.String("taskfarm", "bin/taskfarm", "the program to measure")
	flag.Parse()
	log.SetFlags(0)
	path, err := filepath.Abs(*binary)
	if err != nil || *only != "" && !slices.Contains(names, *only) {
		log.Fatal(cmp.Or(err, fmt.Errorf("there is no part %q", *only)))
	}
	fmt.Println(header)
	for _, p := range parts {
		if *only != "" && *only != p.Name {
			continue
		}
		dir, err := os.MkdirTemp("", "taskfarm-bench")
		if err == nil {
			err = cmp.Or(p.Run(&Bench{path, dir}), os.RemoveAll(dir))
		}
		if err != nil {
			log.Fatalf("%s: %v", p.Name, err)
		}
	}
}

// Header is the head of a table of Rows.
const Header = "| Measure | taskfarm | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|"

// Row prints one comparison. Without a target it has no verdict.
func Row(measure, ours, beside, ratio, target string, met bool) {
	verdict := map[bool]string{true: "yes", false: "**no**"}[met]
	if target == "" {
		verdict = ""
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", measure, ours, beside, ratio, target, verdict)
}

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

// Peak returns the megabytes that a program's largest process held.
func Peak(cmd *exec.Cmd) float64 {
	if cmd.ProcessState == nil {
		return 0
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e6
	if runtime.GOOS == "linux" {
		return peak * 1024
	}
	return peak
}

// Write makes a file of n lines, each with its number in place of %d.
func (b *Bench) Write(name string, n int, line string) error {
	file, err := os.Create(filepath.Join(b.Dir, name))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for i := range n {
		fmt.Fprintf(out, line+"\n", i+1)
	}
	return cmp.Or(out.Flush(), file.Close())
}

// Example writes an example, and returns the path of its model.
func (b *Bench) Example(name string, rows int) (string, error) {
	e, err := examples.Find(name)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(b.Dir, fmt.Sprint(name, rows))
	return filepath.Join(dir, "model.toml"), e.Write(dir, rows)
}
