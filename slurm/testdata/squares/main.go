// Squares is a user's program that knows nothing of SLURM or run folders.
package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm"
)

var (
	count = flag.Int("n", 12, "how many numbers to square")
	delay = flag.Duration("delay", 0, "how long each takes")
)

var square = taskfarm.Define("square", func(t *taskfarm.Task, x int) (int, error) {
	select {
	case <-time.After(*delay):
		return x * x, nil
	case <-t.Context().Done():
		return 0, context.Cause(t.Context())
	}
})

func main() {
	flag.Parse()
	taskfarm.Main(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		xs := make([]int, *count)
		for i := range xs {
			xs[i] = i + 1
		}
		squares, err := square.Map(ctx, f, xs)
		if err != nil {
			return err
		}
		sum := 0
		for _, y := range squares {
			sum += y
		}
		fmt.Printf("sum %d on %d ranks\n", sum, f.Ranks())
		return nil
	})
}
