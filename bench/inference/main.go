// Inference measures how `taskfarm sample` grows with ranks, rows and shards.
// Run it from the repository's root, after make.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/taskfarm-hpc/farm/examples"
)

var (
	binary = flag.String("taskfarm", "bin/taskfarm", "the program to measure")
	only   = flag.String("only", "", "run one part: group, rows or shards")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	parts := map[string]func(scratch) error{"group": group, "rows": manyRows, "shards": shards}
	names := []string{"group", "rows", "shards"}
	if *only != "" {
		if names = []string{*only}; parts[*only] == nil {
			log.Fatalf("there is no part %q", *only)
		}
	}
	fmt.Println("| Measure | taskfarm | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|")
	for _, name := range names {
		dir, err := os.MkdirTemp("", "bench-inference")
		if err == nil {
			err = parts[name](scratch(dir))
			os.RemoveAll(dir)
		}
		if err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func row(measure, ours, beside string, ratio float64, target string, met bool) {
	verdict := map[bool]string{true: "yes", false: "**no**"}[met]
	if target == "" {
		verdict = ""
	}
	fmt.Printf("| %s | %s | %s | %.2f | %s | %s |\n", measure, ours, beside, ratio, target, verdict)
}

// scratch is a folder for one part's data and runs.
type scratch string

// example writes an example and returns its folder.
func (s scratch) example(name string, rows int) (string, error) {
	e, err := examples.Find(name)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(string(s), fmt.Sprint(name, rows))
	return dir, e.Write(dir, rows)
}

func group(s scratch) error {
	dir, err := s.example("stretched", 1_000_000)
	if err != nil {
		return err
	}
	one, err := sample(dir, "--chains", "1", "-j", "1")
	if err != nil {
		return err
	}
	two, err := sample(dir, "--chains", "1", "-j", "2", "--group-size", "2")
	if err != nil {
		return err
	}
	ratio := one.seconds / two.seconds
	row("One chain on a million rows, whole process", fmt.Sprintf("group of two: %.2f s", two.seconds), fmt.Sprintf("one rank: %.2f s", one.seconds), ratio, "≥ 1.8", ratio >= 1.8)
	return nil
}

func manyRows(s scratch) error {
	const rows, columns = 10_000_000, 2
	var runs [2]measured
	for i, n := range []int{rows / 10, rows} {
		dir, err := s.example("stretched", n)
		if err != nil {
			return err
		}
		if runs[i], err = sample(dir, "--chains", "1", "--warmup", "10", "--draws", "10", "-j", "2"); err != nil {
			return err
		}
	}
	growth := runs[1].StartUp / runs[0].StartUp / 10
	row("Ten million rows: loading, ratio for each row", fmt.Sprintf("%.2f s", runs[1].StartUp), fmt.Sprintf("a million: %.2f s", runs[0].StartUp), growth, "≤ 1.2 (linear)", growth <= 1.2)
	used := rows * columns * 8 / 1e6
	row("Ten million rows: peak memory", fmt.Sprintf("%.0f MB", runs[1].megabytes), fmt.Sprintf("used columns: %.0f MB", used), runs[1].megabytes/used, "≤ 3", runs[1].megabytes <= 3*used)
	return nil
}

func shards(s scratch) error {
	for _, c := range []struct {
		name string
		rows int
	}{{"small", 1000}, {"logistic", 100_000}, {"student", 100_000}, {"stretched", 100_000}, {"poisson-60", 20_000}} {
		dir, err := s.example(c.name, c.rows)
		if err != nil {
			return err
		}
		whole, err := sample(dir)
		if err != nil {
			return err
		}
		parts, err := sample(dir, "--shards", "4")
		if err != nil {
			return err
		}
		row(fmt.Sprintf("`--shards 4`, %s, %d rows: effective draws a second", c.name, c.rows),
			fmt.Sprintf("%.0f in %.2f s (%s)", parts.rate(), parts.seconds, parts.Method),
			fmt.Sprintf("no shards: %.0f in %.2f s", whole.rate(), whole.seconds), parts.rate()/whole.rate(), "", false)
	}
	return nil
}
