package taskfarm_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/internal/testenv"
	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// The test binary is also the user's program: "program NAME DIR GROUPSIZE".
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "program" {
		dir := os.Args[3]
		size, _ := strconv.Atoi(os.Args[4])
		if os.Args[2] == "cramped" {
			_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 20_000, Max: 20_000})
		}
		if rank, _, _ := comm.Launched(); strings.Contains(os.Getenv("RANKS_WITHOUT_MPI"), strconv.Itoa(rank)) {
			os.Setenv("TASKFARM_MPI_LIB", "/no/such.so")
		}
		if _, err := os.Stat(dir + ".pids"); err == nil {
			_ = os.WriteFile(filepath.Join(dir+".pids", strconv.Itoa(os.Getpid())), nil, 0o666)
		}
		taskfarm.Main(Config{Ranks: 3, GroupSize: size, Dir: dir, Resume: true, Quiet: true}, programs[os.Args[2]])
	}
	os.Exit(m.Run())
}

const draws = 600

var (
	draw = taskfarm.Define("draw", func(t *Task, _ int) (uint64, error) {
		time.Sleep(2 * time.Millisecond)
		return t.Seed(), t.Group().Barrier()
	})
	fragile = taskfarm.Define("fragile", func(t *Task, x int) (int, error) {
		if last := t.Group().Rank() == t.Group().Size()-1; x == 2 && last {
			var p *int
			return *p, nil
		}
		sum := []float64{float64(x)}
		err := t.Group().Allreduce(sum, comm.Max)
		return int(sum[0]), err
	})
	poison = taskfarm.Define("poison", func(_ *Task, x int) (int, error) {
		if x == 5 {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			time.Sleep(time.Minute)
		}
		return x, nil
	})
	total = taskfarm.Define("total", func(t *Task, s taskfarm.Shared[[]float64]) ([]float64, error) { return s.Get(t) })
)

func drawInputs(n int) []int {
	inputs := upTo(n)
	for i := range inputs {
		inputs[i] %= 100
	}
	return inputs
}

func drawAll(ctx context.Context, f *Farm) error {
	got, err := draw.Map(ctx, f, drawInputs(draws))
	if err == nil {
		fmt.Println(got)
	}
	return err
}

// drawSome does a quarter more of drawAll and never ends by itself, so a signal cannot come too late.
func drawSome(ctx context.Context, f *Farm) error {
	if _, err := draw.Map(ctx, f, drawInputs(recorded(f.Dir())+draws/4)); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

var programs = map[string]func(context.Context, *Farm) error{
	"draw": drawAll, "cramped": drawAll, "some": drawSome,
	"tour": func(ctx context.Context, f *Farm) error {
		got, err := fragile.Map(ctx, f, upTo(5))
		fmt.Println(got, strings.Contains(err.Error(), "nil pointer"))
		big, _ := taskfarm.Share(f, "big", make([]float64, 1<<20))
		back, err := total.Submit(ctx, f, big, taskfarm.Prefer(1), taskfarm.GroupSize(1)).Wait()
		fmt.Println(len(back), err)
		return nil
	},
	"poison": func(ctx context.Context, f *Farm) error {
		got, err := poison.Map(ctx, f, upTo(8))
		fmt.Println(got, err)
		return nil
	},
	"fail": func(context.Context, *Farm) error { return errors.New("said once") },
}

// A process is one launch of a program. A nil launcher means in-process ranks.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func start(t *testing.T, l *testenv.Launcher, name, dir string, groupSize int) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	args := []string{"program", name, dir, strconv.Itoa(groupSize)}
	p := &process{Cmd: exec.CommandContext(ctx, os.Args[0], args...)}
	if l != nil {
		p.Cmd = l.Command(ctx, 3, os.Args[0], args...)
	}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) status() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (p *process) output(t *testing.T) string {
	t.Helper()
	if status := p.status(); status != 0 {
		t.Fatalf("exit status %d: %s", status, &p.stderr)
	}
	return p.stdout.String()
}

func everywhere(t *testing.T, test func(t *testing.T, l *testenv.Launcher, dir string)) {
	t.Run("in-process", func(t *testing.T) { test(t, nil, filepath.Join(t.TempDir(), "run")) })
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) { test(t, &l, filepath.Join(t.TempDir(), "run")) })
}

// recorded counts the finished tasks in a folder that may not be there yet.
func recorded(dir string) int {
	folder, err := rundir.Open(dir)
	if err != nil {
		return 0
	}
	defer folder.Close()
	s, _ := folder.Summary()
	return s.Finished
}

// awaitRecords returns when the folder has more than n finished tasks.
func awaitRecords(t *testing.T, dir string, n int) {
	for deadline := time.Now().Add(time.Minute); recorded(dir) <= n; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no task finished")
		}
	}
}

func TestOneProgramRunsOnEveryTransport(t *testing.T) {
	everywhere(t, func(t *testing.T, l *testenv.Launcher, dir string) {
		equal(t, start(t, l, "tour", dir, 2).output(t), "[0 1 0 3 4] true\n1048576 <nil>\n")
		p := start(t, l, "fail", dir, 1)
		equal(t, []int{p.status(), strings.Count(p.stderr.String(), "said once")}, []int{255, 1})
	})
}

func TestARankWithoutMPIEndsTheJobAndSaysSoOnce(t *testing.T) {
	for _, ranks := range []string{"0", "2", "012"} {
		t.Setenv("RANKS_WITHOUT_MPI", ranks)
		testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
			p := start(t, &l, "draw", "", 1)
			equal(t, []int{p.status(), strings.Count(p.stderr.String(), "cannot load MPI")}, []int{255, 1})
			mentions(t, errors.New(p.stderr.String()), "rank "+ranks[:1]+" on ", "/no/such.so")
		})
	}
}

func TestKillingARankAtRandomLosesNothing(t *testing.T) {
	want := start(t, nil, "draw", "", 1).output(t)
	everywhere(t, func(t *testing.T, l *testenv.Launcher, dir string) {
		rng, done := rand.New(rand.NewPCG(3, 4)), 0
		for round := range 3 {
			equal(t, errors.Join(os.RemoveAll(dir+".pids"), os.Mkdir(dir+".pids", 0o777)), nil)
			p := start(t, l, "some", dir, 1+round%2)
			awaitRecords(t, dir, done+rng.IntN(30))
			pids, _ := os.ReadDir(dir + ".pids")
			pid, _ := strconv.Atoi(pids[rng.IntN(len(pids))].Name())
			_ = syscall.Kill(pid, syscall.SIGKILL)
			p.status()
			s := summary(t, dir)
			equal(t, s.Stop, (*rundir.Stop)(nil))
			done = s.Finished
		}
		equal(t, start(t, l, "draw", dir, 1).output(t), want)
		equal(t, summary(t, dir).Finished, draws)
	})
}

func TestSignalsAreRecordedAndTheRunResumes(t *testing.T) {
	want := start(t, nil, "draw", "", 1).output(t)
	everywhere(t, func(t *testing.T, l *testenv.Launcher, dir string) {
		done := 0
		for _, signal := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGINT, syscall.SIGTERM} {
			if l != nil && *l == testenv.OpenMPI && signal != syscall.SIGUSR1 {
				continue // it answers these by killing the ranks, and with a status of its own
			}
			p := start(t, l, "some", dir, 3)
			awaitRecords(t, dir, done)
			equal(t, p.Process.Signal(signal), nil)
			equal(t, p.status(), 128+int(signal))
			s := summary(t, dir)
			equal(t, s.Stop.Signal, signal)
			done = s.Finished
		}
		equal(t, start(t, l, "draw", dir, 1).output(t), want)
		equal(t, summary(t, dir).Finished, draws)
	})
}

func TestAFullDiskStopsTheRunAndItResumes(t *testing.T) {
	dir := t.TempDir()
	p := start(t, nil, "cramped", dir, 1)
	equal(t, p.status(), 255)
	mentions(t, errors.New(p.stderr.String()), "cannot write to the run folder", "journal")
	if kept := summary(t, dir).Finished; kept == 0 || kept == draws {
		t.Errorf("%d tasks were recorded", kept)
	}
	equal(t, start(t, nil, "draw", dir, 1).output(t), start(t, nil, "draw", "", 1).output(t))
}

func TestATaskThatKeepsCrashingTheJobIsSetAside(t *testing.T) {
	dir := t.TempDir()
	for range 4 {
		equal(t, start(t, nil, "poison", dir, 1).status(), -1)
	}
	p := start(t, nil, "poison", dir, 1)
	mentions(t, errors.New(p.output(t)), "[0 1 2 3 4 0 6 7] poison: input 5 (5): set aside")
}
