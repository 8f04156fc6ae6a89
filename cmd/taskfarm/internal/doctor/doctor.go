// Package doctor starts ranks as a run would and says what it finds.
//
// Each rank examines itself; rank 0 compares the answers. A fact is something to
// know, a warning is something that costs speed or may surprise, and a problem is
// something that would make a run fail.
package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/slurm"
)

// Report is complete on rank 0 only.
type Report struct{ facts, warnings, problems []string }

// Fatal reports whether a run started the same way would fail.
func (r *Report) Fatal() bool { return len(r.problems) > 0 }

func (r *Report) String() string {
	lines := slices.Concat(r.facts, []string{""}, r.warnings, r.problems)
	if !r.Fatal() {
		lines = append(lines, "A run started this way will work.")
	}
	return strings.Join(lines, "\n") + "\n"
}

func (r *Report) fact(name, format string, args ...any) {
	r.facts = append(r.facts, fmt.Sprintf("%-14s", name)+fmt.Sprintf(format, args...))
}

func (r *Report) warn(fix, format string, args ...any) {
	r.warnings = append(r.warnings, "warning: "+fmt.Sprintf(format, args...)+"\n    fix: "+fix)
}

func (r *Report) fail(fix, format string, args ...any) {
	r.problems = append(r.problems, "problem: "+fmt.Sprintf(format, args...)+"\n    fix: "+fix)
}

// Examine starts a world as comm.Run does, and checks it and the run folder.
// Its only error is [comm.ErrNoLibrary], which no report can carry to rank 0.
func Examine(ctx context.Context, ranks int, dir string) (*Report, error) {
	r := new(Report)
	if rank, _, _ := comm.Launched(); rank == 0 {
		r.describeLauncher()
		r.describeAllocation(ctx)
	}
	err := comm.Run(ranks, func(world *comm.Comm) error { return r.examine(world, dir) })
	if errors.Is(err, comm.ErrNoLibrary) {
		return nil, err
	}
	if err != nil {
		r.problems = append(r.problems, "problem: "+err.Error()) // which holds the fix
	}
	return r, nil
}

func (r *Report) describeLauncher() {
	if name := comm.Launcher(); name != "" {
		r.fact("launcher", "%s", name)
		return
	}
	r.fact("launcher", "none: ranks run in-process")
	if abi, err := comm.InstalledMPI(); err != nil {
		r.fact("MPI", "not needed on one machine; %s", strings.SplitN(err.Error(), "\n", 2)[0])
	} else {
		r.fact("MPI", "%s is installed; to check it, run `mpirun -n 2 taskfarm doctor`", abi)
	}
}

func (r *Report) describeAllocation(ctx context.Context) {
	a, _ := slurm.Current()
	if a == nil {
		return
	}
	cpus := 0
	for _, node := range a.Nodes {
		cpus += node.CPUs
	}
	left := "no time limit"
	if _, end, err := a.Span(ctx); err != nil {
		left = "end unknown"
		r.warn("put squeue on PATH, or add `#SBATCH --signal=USR1@120`", "%v", err)
	} else if !end.IsZero() {
		left = time.Until(end).Round(time.Second).String() + " left"
	}
	r.fact("SLURM job", "%s: %s, %s, %s on this node, %s", a.JobID, count(len(a.Nodes), "node"), count(cpus, "CPU"), count(a.GPUs, "GPU"), left)
}

func (r *Report) examine(world *comm.Comm, dir string) error {
	var marker string
	if world.Rank() == 0 {
		var remove func()
		marker, remove = r.leaveMarker(dir)
		defer remove()
	}
	path, err := world.Broadcast(0, []byte(marker))
	if err != nil {
		return err
	}
	own, err := json.Marshal(examineSelf(world, string(path)))
	if err != nil {
		return err
	}
	answers, err := world.Gather(0, own)
	if err != nil {
		return err
	}
	if world.Rank() == 0 {
		ranks := make([]rank, len(answers))
		for i, answer := range answers {
			if err := json.Unmarshal(answer, &ranks[i]); err != nil {
				return err
			}
		}
		r.compare(world, ranks, marker)
	}
	return r.measureLatency(world)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
