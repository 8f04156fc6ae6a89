package comm_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
)

// The benchmarks run in-process under `go test -bench`. For MPI, build them with
// `go test -c` and start that with `mpirun -n 2`, with -test.run=^$ and a fixed
// count such as -test.benchtime=1000x, so that both ranks loop equally often.

var launchedWorld *comm.Comm

func benchmarkLaunched(m *testing.M) (status int) {
	must(comm.Run(0, func(world *comm.Comm) error {
		if launchedWorld = world; world.Rank() != 0 {
			os.Stdout = get(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
		}
		status = m.Run()
		return nil
	}))
	return status
}

func onTwoRanks(b *testing.B, fn func(*comm.Comm)) {
	run := func(world *comm.Comm) error {
		c := get(world.Split(0, 0))
		must(c.Barrier())
		if c.Rank() == 0 {
			b.ResetTimer()
		}
		fn(c)
		return nil
	}
	if launchedWorld != nil {
		must(run(launchedWorld))
	} else {
		must(comm.Run(2, run))
	}
}

func BenchmarkAllreduce(b *testing.B) {
	b.ReportAllocs()
	onTwoRanks(b, func(c *comm.Comm) {
		c = c.Epoch(b.Context(), 1)
		values := make([]float64, 24)
		for range b.N {
			must(c.Allreduce(values, comm.Sum))
		}
	})
}

func BenchmarkHurriedRoundTrip(b *testing.B) {
	onTwoRanks(b, func(c *comm.Comm) {
		messages := c.Listen(b.Context())
		defer c.Hurry()()
		for range b.N {
			if c.Rank() == 0 {
				must(c.Post(1, 0, nil))
				<-messages
			} else {
				<-messages
				must(c.Post(0, 0, nil))
			}
		}
	})
}

func BenchmarkStream(b *testing.B) {
	onTwoRanks(b, func(c *comm.Comm) {
		data := make([]byte, 100)
		for range b.N {
			if c.Rank() == 0 {
				must(c.Send(1, 0, data))
			} else {
				get(c.Recv(0, 0))
			}
		}
		must(c.Barrier())
	})
}

func Benchmark100MBToListener(b *testing.B) {
	data := noise(0, 100e6)
	b.SetBytes(int64(len(data)))
	onTwoRanks(b, func(c *comm.Comm) {
		messages := c.Listen(b.Context())
		for range b.N {
			if c.Rank() == 0 {
				must(c.Send(1, 0, data))
			} else {
				<-messages
			}
			must(c.Barrier())
		}
	})
}

// Each operation is a second of waiting in a hurry, as a worker with no task does.
func BenchmarkIdle(b *testing.B) {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	onTwoRanks(b, func(c *comm.Comm) {
		before := used()
		for range b.N {
			ctx, stop := context.WithTimeout(b.Context(), time.Second)
			relax := c.Hurry()
			<-c.Listen(ctx)
			relax()
			stop()
		}
		if c.Rank() == 0 {
			b.ReportMetric(100*(used()-before).Seconds()/float64(b.N), "%core")
		}
	})
}
