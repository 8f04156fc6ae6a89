package slurm_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/internal/testenv"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

var programs string // the folder of taskfarm and squares

func TestMain(m *testing.M) {
	status := m.Run()
	os.RemoveAll(programs)
	os.Exit(status)
}

var build = sync.OnceValue(func() (err error) {
	if programs, err = os.MkdirTemp("", "programs"); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-o", programs, "../cmd/taskfarm", "./testdata/squares").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
})

// cluster is a test's own SLURM, and a folder to work in.
type cluster struct {
	*testing.T
	dir string
	env []string
}

func startCluster(t *testing.T) *cluster {
	for _, program := range []string{"/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged", "sbatch", testenv.OpenMPI.Program, testenv.MPICH.Program} {
		testenv.Need(t, program)
	}
	t.Parallel()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	state, err := os.MkdirTemp("", "slurm") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	control := func(verb string) {
		if output, err := exec.Command("../.ci/slurm-cluster", verb, state).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", verb, err, output)
		}
	}
	c := &cluster{t, t.TempDir(), append(append(os.Environ(), testenv.Env()...),
		"SLURM_CONF="+filepath.Join(state, "slurm.conf"), "PATH="+programs+":"+os.Getenv("PATH"))}
	control("start")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.logs())
		}
		control("stop")
		os.RemoveAll(state)
	})
	return c
}

// try runs a bash script, and returns all that it printed and its status.
func (c *cluster) try(script string) (string, int) {
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	defer stop()
	cmd := exec.CommandContext(ctx, "bash", "-e", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.dir, c.env, time.Second
	output, _ := cmd.CombinedOutput()
	return string(bytes.TrimSpace(output)), cmd.ProcessState.ExitCode()
}

// run is try for a script that must succeed and print each of wants.
func (c *cluster) run(script string, wants ...string) string {
	c.Helper()
	return c.exits(0, script, wants...)
}

func (c *cluster) exits(status int, script string, wants ...string) string {
	c.Helper()
	output, got := c.try(script)
	if got != status {
		c.Fatalf("%s\nexited %d, not %d:\n%s", script, got, status, output)
	}
	for _, want := range wants {
		if !strings.Contains(output, want) {
			c.Fatalf("%s\nprinted no %q:\n%s", script, want, output)
		}
	}
	return output
}

func (c *cluster) prints(script, want string) {
	c.Helper()
	if got := c.run(script); got != want {
		c.Fatalf("%s\nprinted %q, not %q", script, got, want)
	}
}

// until waits for a condition in bash to hold.
func (c *cluster) until(condition string) {
	c.Helper()
	c.run("until " + condition + "; do sleep 0.1; done")
}

// compilePreload makes NAME.so of testdata/preload/NAME.c, and returns its path.
func (c *cluster) compilePreload(name string) string {
	c.Helper()
	source, _ := filepath.Abs("testdata/preload/" + name + ".c")
	library := filepath.Join(c.dir, name+".so")
	c.run(fmt.Sprintf("%s -shared -fPIC -o %q %q", testenv.Need(c, "gcc"), library, source))
	return library
}

const queueIsEmpty = `[ -z "$(squeue -h)" ]`

func (c *cluster) logs() string {
	output, _ := c.try("tail -n 40 slurm-*.out")
	return output
}

// journal is what a run folder records.
type journal struct {
	launches []rundir.Launch
	finishes []rundir.Finish
	stops    []rundir.Stop // one for each launch; zero if it crashed
}

func (c *cluster) journal(dir string) (j journal) {
	c.Helper()
	folder, err := rundir.Open(filepath.Join(c.dir, dir))
	if err != nil {
		c.Fatal(err)
	}
	defer folder.Close()
	for record, err := range folder.Records() {
		if err != nil {
			c.Fatal(err)
		}
		switch record := record.(type) {
		case *rundir.Launch:
			j.launches, j.stops = append(j.launches, *record), append(j.stops, rundir.Stop{})
		case *rundir.Finish:
			j.finishes = append(j.finishes, *record)
		case *rundir.Stop:
			j.stops[len(j.stops)-1] = *record
		}
	}
	return j
}

// eachDoneOnce checks that so many tasks succeeded at the first attempt, on both nodes.
func (c *cluster) eachDoneOnce(j journal, tasks int) {
	c.Helper()
	ids, hosts := map[rundir.ID]bool{}, map[string]bool{}
	for _, f := range j.finishes {
		ids[f.ID], hosts[f.Host] = true, true
		if f.Outcome != rundir.Done || f.Attempts != 1 {
			c.Errorf("task %d: %s after %d attempts: %s", f.Index, f.Outcome, f.Attempts, f.Error)
		}
	}
	if len(j.finishes) != tasks || len(ids) != tasks || !hosts["n1"] || !hosts["n2"] {
		c.Errorf("%d records of %d tasks on %v; want %d tasks once each, on n1 and n2", len(j.finishes), len(ids), hosts, tasks)
	}
}
