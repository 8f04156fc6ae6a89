package taskfarm_test

import (
	"context"
	"testing"

	"github.com/taskfarm-hpc/farm/taskfarm"
)

// These are for profiling. The figures that count come from bench/library.

func benchmark(b *testing.B, program func(context.Context, *Farm) error) {
	b.ReportAllocs()
	if err := taskfarm.Run(b.Context(), Config{Ranks: 2, Quiet: true}, program); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkMap(b *testing.B) {
	benchmark(b, func(ctx context.Context, f *Farm) error {
		_, err := square.Map(ctx, f, upTo(b.N))
		return err
	})
}

func BenchmarkSubmit(b *testing.B) {
	benchmark(b, func(ctx context.Context, f *Farm) error {
		for i := range b.N {
			square.Submit(ctx, f, i)
		}
		return nil
	})
}

// The time for each task should not grow with their number.
func BenchmarkCancelSubmits(b *testing.B) {
	benchmark(b, func(ctx context.Context, f *Farm) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		crowd(ctx, f, b.N)
		return nil
	})
}

func BenchmarkGroupOfTwo(b *testing.B) {
	benchmark(b, func(ctx context.Context, f *Farm) error {
		_, err := square.Map(ctx, f, upTo(b.N), taskfarm.GroupSize(2))
		return err
	})
}
