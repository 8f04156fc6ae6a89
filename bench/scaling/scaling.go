// Package scaling measures how a farm scales on the ranks it was launched with.
//
// A case is one workload on some of the ranks, in a farm of its own. In strong
// scaling the work is fixed; in weak scaling it grows with the ranks. Tasks do
// a fixed amount of arithmetic, so ranks that share a core look as slow as they are.
package scaling

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A Study says what to measure.
type Study struct {
	Farm       taskfarm.Config // its GroupSize, if set, is the only one tried
	TaskTime   time.Duration   // the mean, on one rank
	TasksEach  int             // for each rank
	Workloads  []string
	Table, Log io.Writer
}

// Run measures every case that the run folder lacks, then writes the results
// there and prints them. Every rank calls it.
func (s Study) Run(ctx context.Context) error {
	return comm.Run(s.Farm.Ranks, func(world *comm.Comm) error {
		cores, err := countCores(world)
		if err != nil {
			return err
		}
		if world.Rank() != 0 {
			return s.follow(ctx, world)
		}
		err = s.lead(ctx, world, cores)
		_, ended := world.Broadcast(0, nil)
		return errors.Join(err, ended)
	})
}

// follow takes part in each case that rank 0 announces.
func (s Study) follow(ctx context.Context, world *comm.Comm) error {
	for {
		announced, err := world.Broadcast(0, nil)
		if err != nil || len(announced) == 0 {
			return err
		}
		var c Case
		if err := json.Unmarshal(announced, &c); err != nil {
			return err
		}
		if err := s.join(ctx, world, c, nil); err != nil {
			return err
		}
	}
}

// join runs a case's farm on the first ranks of the world.
func (s Study) join(ctx context.Context, world *comm.Comm, c Case, program func(context.Context, *taskfarm.Farm) error) error {
	color := 0
	if world.Rank() >= c.Ranks {
		color = -1
	}
	ranks, err := world.Split(color, world.Rank())
	if ranks == nil {
		return err
	}
	return taskfarm.Run(ctx, taskfarm.Config{
		Comm: ranks, GroupSize: c.GroupSize, NoStealing: !c.Stealing,
		Dir: filepath.Join(s.scratch(), "case"), StopAt: s.Farm.StopAt, Quiet: true,
	}, program)
}

const scratchDir = "bench-scratch"

func (s Study) scratch() string { return filepath.Join(s.Farm.Dir, scratchDir) }

// lead keeps the cases in a journal, so that a study resumes like any other run.
func (s Study) lead(ctx context.Context, world *comm.Comm, cores int) (err error) {
	folder, err := rundir.Create(s.Farm.Dir, s.Farm.Resume, files()...)
	if err != nil {
		return err
	}
	folder.Append(&rundir.Launch{Time: time.Now(), Args: os.Args, Hosts: hosts(world), JobID: os.Getenv("SLURM_JOB_ID")})
	defer func() {
		folder.Append(rundir.StopFor(err))
		err = errors.Join(err, os.RemoveAll(s.scratch()), folder.Close())
	}()
	if err := os.RemoveAll(s.scratch()); err != nil { // a killed launch may have left half of it
		return err
	}
	report := Report{Ranks: world.Size(), Cores: cores, Transport: world.Transport(), TaskSeconds: s.TaskTime.Seconds(), TasksEach: s.TasksEach}
	cases, work := s.cases(hosts(world)), s.calibrate()
	for i, c := range cases {
		fmt.Fprintf(s.Log, "case %d of %d: %s\n", i+1, len(cases), c)
		row, err := s.recallOrMeasure(folder, i, c, func() (Row, error) { return s.measure(ctx, world, c, work) })
		if err != nil {
			return err
		}
		report.Rows = append(report.Rows, row)
	}
	report.relate()
	report.print(s.Table)
	fmt.Fprintln(s.Log, "Figures and plots are in", s.Farm.Dir)
	return report.save(s.Farm.Dir)
}

func (s Study) recallOrMeasure(folder *rundir.Writer, index int, c Case, measure func() (Row, error)) (row Row, err error) {
	id := rundir.ID(xxh3.HashString128(fmt.Sprint(c, s.TaskTime)).Bytes())
	if earlier, err := folder.History.Finish(id); err != nil {
		return row, err
	} else if earlier != nil {
		err = json.Unmarshal(earlier.Value, &row)
		return row, err
	}
	started := time.Now()
	if row, err = measure(); err != nil {
		return row, err
	}
	value, err := json.Marshal(row)
	folder.Append(&rundir.Finish{ID: id, Function: "bench", Index: index, Attempts: 1, Started: started, Duration: time.Since(started), Value: value})
	return row, errors.Join(err, folder.Flush())
}

func (s Study) measure(ctx context.Context, world *comm.Comm, c Case, work workbench) (Row, error) {
	row, dir := Row{Case: c}, filepath.Join(s.scratch(), "case")
	announcement, err := json.Marshal(c)
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		return row, err
	}
	if _, err := world.Broadcast(0, announcement); err != nil {
		return row, err
	}
	err = s.join(ctx, world, c, func(ctx context.Context, f *taskfarm.Farm) (err error) {
		row.Work, err = work.perform(ctx, f, c)
		return err
	})
	if err != nil {
		return row, err
	}
	err = rundir.ReadTiming(dir, &row.Timing)
	return row, err
}

func hosts(world *comm.Comm) []string {
	names := make([]string, world.Size())
	for rank := range names {
		names[rank] = world.Host(rank)
	}
	return names
}
