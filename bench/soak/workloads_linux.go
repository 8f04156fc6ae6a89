package main

import (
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
	"time"

	"github.com/zeebo/xxh3"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/examples"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// A workload can be launched on any folder, with any ranks and groups.
type workload struct {
	command func(out string, ranks, groupSize int) []string
	results func(out string) ([]byte, error)
}

var workloads = []func(rng *rand.Rand, dir string) (workload, error){library, library, commands, posterior}

func farmFlags(out string, ranks, groupSize int) []string {
	return []string{"--out", out, "--resume", "--quiet", "-j", strconv.Itoa(ranks), "--group-size", strconv.Itoa(groupSize)}
}

func commands(rng *rand.Rand, dir string) (workload, error) {
	var list strings.Builder
	for i := range 20 + rng.IntN(60) {
		fmt.Fprintf(&list, "sleep 0.00%d; seq %d; echo %d\n", rng.IntN(10), rng.IntN(3000), i%17)
	}
	path := filepath.Join(dir, "tasks.txt")
	return workload{
		func(out string, ranks, _ int) []string {
			return append([]string{*binary, "run", path}, farmFlags(out, ranks, 1)...)
		},
		func(out string) ([]byte, error) { return exec.Command(*binary, "logs", out).Output() },
	}, os.WriteFile(path, []byte(list.String()), 0o666)
}

func posterior(rng *rand.Rand, dir string) (workload, error) {
	example, err := examples.Find([]string{"stretched", "student", "poisson-60"}[rng.IntN(3)])
	if err != nil {
		return workload{}, err
	}
	seed := strconv.Itoa(rng.IntN(1000))
	return workload{
		func(out string, ranks, groupSize int) []string {
			return append([]string{*binary, "sample", filepath.Join(dir, "model.toml"), "--seed", seed, "--draws", "500"}, farmFlags(out, ranks, groupSize)...)
		},
		func(out string) ([]byte, error) { return os.ReadFile(filepath.Join(out, "summary.csv")) },
	}, example.Write(dir, 1000+rng.IntN(2000))
}

func library(rng *rand.Rand, _ string) (workload, error) {
	self, err := os.Executable()
	seed := strconv.Itoa(rng.IntN(1 << 30))
	return workload{
		func(out string, ranks, groupSize int) []string {
			return []string{self, "program", seed, out, strconv.Itoa(ranks), strconv.Itoa(groupSize)}
		},
		func(out string) ([]byte, error) { return os.ReadFile(out + ".results") },
	}, err
}

// A chore uses a random part of what a task can do.
type chore struct {
	Pause             time.Duration
	Steps, Size, Fail int
	Table             taskfarm.Shared[[]uint64]
}

var doChore = taskfarm.Define("chore", func(t *taskfarm.Task, c chore) ([]byte, error) {
	time.Sleep(c.Pause)
	table, err := c.Table.Get(t)
	if err != nil {
		return nil, err
	}
	if t.Attempt() <= c.Fail && t.Group().Rank() == t.Group().Size()-1 {
		return nil, errors.New("as planned")
	}
	state := struct{ Step, Sum uint64 }{Sum: t.Seed()}
	if c.Steps > 0 {
		_, err = t.Restore(&state)
	}
	for err == nil && state.Step < uint64(c.Steps) {
		state.Sum, state.Step = state.Sum*31+table[state.Step], state.Step+1
		err = errors.Join(t.Group().Allreduce([]float64{0}, comm.Sum), t.Checkpoint(state))
	}
	if t.Group().Rank() == 0 {
		fmt.Fprint(t.Output(), state.Sum)
	}
	return fmt.Appendf(make([]byte, c.Size), "%d", state.Sum), err
}, taskfarm.Version("1"))

// libraryProgram is the user's program: seed, folder, ranks and group size.
func libraryProgram(args []string) {
	number := func(i int) int { n, _ := strconv.Atoi(args[i]); return n }
	config := taskfarm.Config{Dir: args[1], Resume: true, Ranks: number(2), GroupSize: number(3), Quiet: true}
	taskfarm.Main(config, func(ctx context.Context, f *taskfarm.Farm) error {
		rng := rand.New(rand.NewPCG(uint64(number(0)), 0))
		table, err := taskfarm.Share(f, "table", []uint64{rng.Uint64(), 2, 3})
		if err != nil {
			return err
		}
		rarely := func(oneIn, limit int) int { return rng.IntN(limit) * max(1-rng.IntN(oneIn), 0) }
		chores := make([]chore, 50<<rng.IntN(6))
		for i := range chores {
			pause := time.Duration(rarely(len(chores)/20, 10)) * time.Millisecond
			chores[i] = chore{pause, rarely(len(chores)/4, 4), rarely(100, 200_000), rarely(30, 3), table}
		}
		lines := make([]string, len(chores))
		for r, err := range doChore.Stream(ctx, f, slices.Values(chores), taskfarm.Retries(1)) {
			if _, failed := errors.AsType[*taskfarm.TaskError](err); failed {
				lines[r.Index] = "failed"
				continue
			} else if err != nil {
				return err
			}
			var output strings.Builder
			if _, err := r.Output.WriteTo(&output); err != nil {
				return err
			}
			lines[r.Index] = fmt.Sprint(xxh3.Hash(r.Value), " ", output.String())
		}
		return os.WriteFile(args[1]+".results", []byte(strings.Join(lines, "\n")), 0o666)
	})
}
