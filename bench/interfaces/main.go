// Interfaces times each command on a small input and on one ten times the usual
// size. The library's calls are in bench/library. Run it from the repository's root.
package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/finished"
	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

func main() {
	measure.Main("| Command | Small | Large |\n|---|---|---|",
		measure.Part{Name: "start", Run: startUp}, measure.Part{Name: "run", Run: commands}, measure.Part{Name: "sample", Run: posteriors})
}

func cell(c measure.Cost) string {
	return fmt.Sprintf("%v, %.0f MB", c.Time.Round(time.Millisecond), c.Megabytes)
}

func startUp(b *measure.Bench) error {
	for _, line := range []string{"--version", "run -- true ::: 1", "doctor"} {
		var costs []measure.Cost
		for range 21 {
			c, err := b.Time(nil, append([]string{b.Taskfarm}, strings.Fields(line)...)...)
			if err != nil {
				return err
			}
			costs = append(costs, c)
		}
		slices.SortFunc(costs, func(a, b measure.Cost) int { return int(a.Time - b.Time) })
		fmt.Printf("| `%s`, median | %s | |\n", line, cell(costs[len(costs)/2]))
	}
	return nil
}

// both times each line with SIZE as the small size, and as the large.
func both(b *measure.Bench, sizes [2]int, lines ...string) error {
	for _, line := range lines {
		fmt.Printf("| `%s` |", strings.ReplaceAll(line, "SIZE", ""))
		for _, size := range sizes {
			c, err := b.Time(nil, append([]string{b.Taskfarm}, strings.Fields(strings.ReplaceAll(line, "SIZE", fmt.Sprint(size)))...)...)
			if err != nil {
				return err
			}
			fmt.Printf(" %s |", cell(c))
		}
		fmt.Println()
	}
	return nil
}

func commands(b *measure.Bench) error {
	sizes := [2]int{50, 500_000}
	fmt.Println("| **a finished list** | **50 tasks** | **500,000 tasks** |")
	for _, size := range sizes {
		if err := finished.Run(b, fmt.Sprint("run", size), fmt.Sprint("tasks", size), size); err != nil {
			return err
		}
	}
	return both(b, sizes,
		"run --dry-run tasksSIZE", "run --resume --out runSIZE tasksSIZE", "status runSIZE", "logs runSIZE 40", "logs runSIZE",
		"results runSIZE", "results runSIZE --format jsonl", "results runSIZE -o outSIZE.parquet", "results runSIZE -o outSIZE.npy",
		"report runSIZE", "add runSIZE tasksSIZE", "cancel runSIZE 60")
}

func posteriors(b *measure.Bench) error {
	fmt.Println("| **the multilevel example** | **500 rows** | **1,000,000 rows** |")
	return both(b, [2]int{500, 1_000_000},
		"example dataSIZE --model multilevel --rows SIZE", "sample dataSIZE/model.toml --check",
		"sample dataSIZE/model.toml --seed 1 --out fitSIZE", "sample dataSIZE/model.toml --resume --out fitSIZE", "report fitSIZE")
}
