package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/taskfarm-hpc/farm/internal/testenv"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A launch that takes this long has hung.
const patience = 2 * time.Minute

type round struct {
	rng    *rand.Rand
	dir    string
	faults map[string]int
	workload
}

func (r *round) play() (err error) {
	if err := os.MkdirAll(r.dir, 0o777); err != nil {
		return err
	}
	if r.workload, err = workloads[r.rng.IntN(len(workloads))](r.rng, r.dir); err != nil {
		return err
	}
	began := time.Now()
	want, err := r.finish(nil, r.command(filepath.Join(r.dir, "unbroken"), 2, 1), "unbroken")
	if err != nil {
		return err
	}
	length, out := time.Since(began), filepath.Join(r.dir, "broken")
	// Three at most: a task that is out at four crashes is rightly set aside.
	for range 1 + r.rng.IntN(3) {
		if err := r.strike(out, time.Duration(r.rng.Int64N(int64(length/2)))); err != nil {
			return err
		}
	}
	launcher, command := r.anyLaunch(out)
	got, err := r.finish(launcher, command, "broken")
	if err == nil && !bytes.Equal(got, want) {
		return errors.New("the results differ from the unbroken run's")
	}
	return err
}

func (r *round) anyLaunch(out string) (launcher, command []string) {
	ranks := 1 + r.rng.IntN(3)
	if i := r.rng.IntN(1 + len(testenv.Launchers)); i > 0 {
		launcher = testenv.Launchers[i-1].Prefix(ranks)
	}
	return launcher, r.command(out, ranks, 1+r.rng.IntN(ranks))
}

// A job is one launch. Each rank writes its process ID to a file as it starts.
type job struct {
	*exec.Cmd
	pidFile string
	stderr  bytes.Buffer
	ended   chan error
}

func (r *round) start(launcher, command []string) (*job, error) {
	j := &job{pidFile: filepath.Join(r.dir, "pids"), ended: make(chan error, 1)}
	words := slices.Concat(launcher, []string{"sh", "-c", `echo $$ >> "$0"; exec "$@"`, j.pidFile}, command)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	j.Cmd = exec.CommandContext(ctx, words[0], words[1:]...)
	j.Stderr, j.WaitDelay = &j.stderr, 10*time.Second
	j.Cancel = func() error { return j.Process.Signal(syscall.SIGTERM) }
	if err := errors.Join(os.RemoveAll(j.pidFile), j.Start()); err != nil {
		cancel()
		return nil, err
	}
	go func() {
		defer cancel()
		if _ = j.Wait(); ctx.Err() != nil { // the folder says how it ended
			j.ended <- fmt.Errorf("%s hung:\n%s", j, &j.stderr)
		}
		close(j.ended)
	}()
	return j, nil
}

func (j *job) ranks() (pids []int) {
	text, _ := os.ReadFile(j.pidFile)
	for _, field := range strings.Fields(string(text)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func summarize(out string) (s rundir.Summary) {
	if folder, err := rundir.Open(out); err == nil {
		defer folder.Close()
		s, _ = folder.Summary() // a folder that cannot be read fails the last launch
	}
	return s
}

func (r *round) finish(launcher, command []string, name string) ([]byte, error) {
	out := filepath.Join(r.dir, name)
	launches := summarize(out).Launches
	j, err := r.start(launcher, command)
	if err != nil {
		return nil, err
	}
	if err := <-j.ended; err != nil {
		return nil, err
	}
	if s := summarize(out); s.Launches == launches || s.Stop == nil || !s.Stop.Complete {
		return nil, fmt.Errorf("%s did not finish:\n%s", j, &j.stderr)
	}
	return r.results(out)
}

// strike launches the job, breaks it that long after its first task, and may damage what it left.
func (r *round) strike(out string, after time.Duration) error {
	launches := summarize(out).Launches
	j, err := r.start(r.anyLaunch(out))
	if err != nil {
		return err
	}
	fault, victim := faults[r.rng.IntN(len(faults))], r.rng.IntN(1<<20)
	for wait, begun := time.Millisecond, false; ; {
		select {
		case err := <-j.ended:
			return err
		case <-time.After(wait):
		}
		if begun {
			break
		}
		if begun = summarize(out).Launches > launches; begun {
			wait = after
		}
	}
	fault.inflict(j, j.ranks()[victim%len(j.ranks())])
	if err := <-j.ended; err != nil {
		return err
	}
	if stop := summarize(out).Stop; stop == nil || !stop.Complete {
		r.faults[fault.name]++
	}
	if r.rng.IntN(3) == 0 {
		return r.tear(filepath.Join(out, "journal"))
	}
	return nil
}

type fault struct {
	name    string
	inflict func(j *job, rank int)
}

// A process may have ended already, so none of these checks for errors.
var faults = []fault{
	{"kill -9", func(_ *job, rank int) { _ = syscall.Kill(rank, syscall.SIGKILL) }},
	{"SIGTERM", func(_ *job, rank int) { _ = syscall.Kill(rank, syscall.SIGTERM) }},
	{"SIGINT", func(j *job, _ int) { _ = j.Process.Signal(syscall.SIGINT) }},
	{"SIGUSR1", func(j *job, _ int) { _ = j.Process.Signal(syscall.SIGUSR1) }},
	// A limit on file size fails writes as a full disk does, and needs no privilege.
	{"full disk", func(j *job, _ int) {
		for _, rank := range j.ranks() {
			_ = unix.Prlimit(rank, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1500, Max: 1500}, nil)
		}
	}},
}

// tear does to a file what a power cut can: its end is lost, or turns to zeros.
func (r *round) tear(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	r.faults["torn journal"]++
	if err := os.Truncate(path, info.Size()-r.rng.Int64N(info.Size()/2+1)); err != nil || r.rng.IntN(2) == 0 {
		return err
	}
	return os.Truncate(path, info.Size())
}
