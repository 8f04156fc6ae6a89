// Inference measures how `taskfarm sample` grows with ranks, rows and shards.
// Run it from the repository's root, after make.
package main

import (
	"fmt"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

func main() {
	measure.Main(measure.Header,
		measure.Part{Name: "group", Run: group}, measure.Part{Name: "rows", Run: manyRows}, measure.Part{Name: "shards", Run: shards})
}

func row(title, ours, beside string, ratio float64, target string, met bool) {
	measure.Row(title, ours, beside, fmt.Sprintf("%.2f", ratio), target, met)
}

// group times a light model, for which loading counts, and a heavy one.
func group(b *measure.Bench) error {
	for _, name := range []string{"stretched", "xpcs-closed"} {
		model, err := example(b, name, 1_000_000)
		if err != nil {
			return err
		}
		one, err := sample(b, model, "--chains", "1", "-j", "1")
		if err != nil {
			return err
		}
		two, err := sample(b, model, "--chains", "1", "-j", "2", "--group-size", "2")
		if err != nil {
			return err
		}
		ratio := one.seconds / two.seconds
		row("One chain on a million rows, whole process, "+name, fmt.Sprintf("group of two: %.2f s", two.seconds), fmt.Sprintf("one rank: %.2f s", one.seconds), ratio, "≥ 1.8", ratio >= 1.8)
	}
	return nil
}

func manyRows(b *measure.Bench) error {
	const rows, columns = 10_000_000, 2
	var runs [2]measured
	for i, n := range []int{rows / 10, rows} {
		model, err := example(b, "stretched", n)
		if err != nil {
			return err
		}
		if runs[i], err = sample(b, model, "--chains", "1", "--warmup", "10", "--draws", "10", "-j", "2"); err != nil {
			return err
		}
	}
	growth := runs[1].StartUp / runs[0].StartUp / 10
	row("Ten million rows: loading, ratio for each row", fmt.Sprintf("%.2f s", runs[1].StartUp), fmt.Sprintf("a million: %.2f s", runs[0].StartUp), growth, "≤ 1.2 (linear)", growth <= 1.2)
	used := rows * columns * 8 / 1e6
	row("Ten million rows: peak memory", fmt.Sprintf("%.0f MB", runs[1].megabytes), fmt.Sprintf("used columns: %.0f MB", used), runs[1].megabytes/used, "≤ 3", runs[1].megabytes <= 3*used)
	return nil
}

func shards(b *measure.Bench) error {
	for _, c := range []struct {
		name string
		rows int
	}{{"small", 1000}, {"logistic", 100_000}, {"student", 100_000}, {"stretched", 100_000}, {"poisson-60", 20_000}} {
		model, err := example(b, c.name, c.rows)
		if err != nil {
			return err
		}
		whole, err := sample(b, model)
		if err != nil {
			return err
		}
		parts, err := sample(b, model, "--shards", "4")
		if err != nil {
			return err
		}
		row(fmt.Sprintf("`--shards 4`, %s, %d rows: effective draws a second", c.name, c.rows),
			fmt.Sprintf("%.0f in %.2f s (%s)", parts.rate(), parts.seconds, parts.Method),
			fmt.Sprintf("no shards: %.0f in %.2f s", whole.rate(), whole.seconds), parts.rate()/whole.rate(), "", false)
	}
	return nil
}
