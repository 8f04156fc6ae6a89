package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/internal/testenv"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// costs are what the dispatcher pays for each thing it does.
type costs struct {
	Send, Receive, Latency time.Duration
	Record, Write          time.Duration
}

const repeats = 50_000

func measureCosts() (c costs, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	if err := measure.JSON(testenv.OpenMPI.Command(context.Background(), 2, self, "-probe"), &c); err != nil {
		return c, err
	}
	err = c.measureJournal()
	return c, err
}

func each(step func() error) (time.Duration, error) {
	start := time.Now()
	for range repeats {
		if err := step(); err != nil {
			return 0, err
		}
	}
	return time.Since(start) / repeats, nil
}

func (c *costs) measureJournal() error {
	dir, err := os.MkdirTemp("", "taskfarm-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, err := rundir.Create(dir, false)
	if err != nil {
		return err
	}
	record := func() error {
		w.Append(&rundir.Start{Time: time.Now()})
		w.Append(&rundir.Finish{Started: time.Now(), Value: make([]byte, 8)})
		return nil
	}
	c.Record, _ = each(record)
	c.Write, err = each(func() error { return errors.Join(record(), w.Flush()) })
	return errors.Join(err, w.Close())
}

// probe times lease-sized messages by the calls that the dispatcher uses.
func probe() error {
	return comm.Run(0, func(world *comm.Comm) error {
		other := 1 - world.Rank()
		inbox := world.Listen(context.Background())
		defer world.Hurry()()
		send := func() error { return world.Post(other, 0, make([]byte, 64)) }
		receive := func() error { <-inbox; return nil }
		if world.Rank() == 1 {
			_, a := each(receive)
			b := world.Barrier()
			_, c := each(send)
			_, d := each(func() error { return errors.Join(receive(), send()) })
			return errors.Join(a, b, c, d)
		}
		sending, a := each(send)
		b := world.Barrier()
		receiving, c := each(receive)
		roundTrip, d := each(func() error { return errors.Join(send(), receive()) })
		return errors.Join(a, b, c, d, json.NewEncoder(os.Stdout).Encode(costs{Send: sending, Receive: receiving, Latency: roundTrip / 2}))
	})
}
