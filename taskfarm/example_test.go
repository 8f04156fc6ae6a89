package taskfarm_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

var square = taskfarm.Define("square", func(_ *taskfarm.Task, x int) (int, error) {
	return x * x, nil
})

// example stands in for taskfarm.Main, which would end the process.
func example(config taskfarm.Config, program func(context.Context, *taskfarm.Farm) error) {
	config.Quiet = true
	if err := taskfarm.Run(context.Background(), config, program); err != nil {
		log.Fatal(err)
	}
}

func ExampleFunc_Map() {
	example(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		squares, err := square.Map(ctx, f, []int{1, 2, 3})
		fmt.Println(squares)
		return err
	})
	// Output: [1 4 9]
}

func ExampleFunc_Stream() {
	example(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		for r, err := range square.Stream(ctx, f, slices.Values([]int{1, 2, 3})) {
			if err != nil {
				return err
			}
			fmt.Println(r.Input, r.Value)
		}
		return nil
	})
	// Unordered output:
	// 1 1
	// 2 4
	// 3 9
}

func ExampleFunc_Submit() {
	example(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		future := square.Submit(ctx, f, 12, taskfarm.Retries(2), taskfarm.Prefer(0))
		fmt.Println(future.Wait())
		return nil
	})
	// Output: 144 <nil>
}

// Each member adds its share of 1…n.
var triangle = taskfarm.Define("triangle", func(t *taskfarm.Task, n int) (float64, error) {
	group, sum := t.Group(), []float64{0}
	for i := 1 + group.Rank(); i <= n; i += group.Size() {
		sum[0] += float64(i)
	}
	err := group.Allreduce(sum, comm.Sum)
	return sum[0], err
})

func ExampleTask_Group() {
	example(taskfarm.Config{Ranks: 4, GroupSize: 2}, func(ctx context.Context, f *taskfarm.Farm) error {
		sums, err := triangle.Map(ctx, f, []int{10, 100})
		fmt.Println(sums)
		return err
	})
	// Output: [55 5050]
}

type query struct {
	Table taskfarm.Shared[[]float64]
	Row   int
}

var lookUp = taskfarm.Define("look up", func(t *taskfarm.Task, q query) (float64, error) {
	table, err := q.Table.Get(t)
	if err != nil {
		return 0, err
	}
	return table[q.Row], nil
})

func ExampleShare() {
	example(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		table, err := taskfarm.Share(f, "table", []float64{0.5, 1.5, 2.5})
		if err != nil {
			return err
		}
		values, err := lookUp.Map(ctx, f, []query{{table, 2}, {table, 0}})
		fmt.Println(values)
		return err
	})
	// Output: [2.5 0.5]
}

var (
	dictionary = taskfarm.DefineLocal("dictionary", func(context.Context, int) (map[string]string, error) {
		return map[string]string{"eins": "one", "zwei": "two"}, nil // slow, in real life
	})
	translate = taskfarm.Define("translate", func(t *taskfarm.Task, word string) (string, error) {
		words, err := dictionary.Get(t)
		return words[word], err
	})
)

func ExampleDefineLocal() {
	example(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		words, err := translate.Map(ctx, f, []string{"zwei", "eins"})
		fmt.Println(words)
		return err
	})
	// Output: [two one]
}

var (
	accounts = taskfarm.DefineClass("account", func(_ *taskfarm.Task, opening int) (*int, error) {
		return &opening, nil
	})
	deposit = taskfarm.DefineMethod("deposit", func(_ *taskfarm.Task, balance *int, amount int) (int, error) {
		*balance += amount
		return *balance, nil
	})
)

func ExampleDefineClass() {
	example(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		account := accounts.New(ctx, f, 100)
		deposit.Call(ctx, account, 20)
		fmt.Println(deposit.Call(ctx, account, 3).Wait())
		return account.Release(ctx)
	})
	// Output: 123 <nil>
}

var climb = taskfarm.Define("climb", func(t *taskfarm.Task, top int) (int, error) {
	step := 0
	if _, err := t.Restore(&step); err != nil {
		return 0, err
	}
	fmt.Println("from step", step)
	for step < top {
		step++
		if err := t.Checkpoint(step); err != nil {
			return 0, err
		}
		if step == 3 {
			return 0, fmt.Errorf("slipped")
		}
	}
	return step, nil
})

func ExampleTask_Checkpoint() {
	example(taskfarm.Config{}, func(ctx context.Context, f *taskfarm.Farm) error {
		fmt.Println(climb.Submit(ctx, f, 5, taskfarm.Retries(1)).Wait())
		return nil
	})
	// Output:
	// from step 0
	// from step 3
	// 5 <nil>
}

func ExampleConfig_resume() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	for _, inputs := range [][]int{{2}, {3, 2}} {
		example(taskfarm.Config{Dir: dir, Resume: true}, func(ctx context.Context, f *taskfarm.Farm) error {
			for r := range square.Stream(ctx, f, slices.Values(inputs)) {
				fmt.Println(r.Value, "resumed:", r.Resumed)
			}
			return nil
		})
	}
	// Unordered output:
	// 4 resumed: false
	// 9 resumed: false
	// 4 resumed: true
}
