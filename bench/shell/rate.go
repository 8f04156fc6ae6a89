package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/internal/testenv"
)

const rounds = 5

// A contender runs a list of so many tasks, each of which prints one line.
type contender struct {
	name   string
	tasks  int
	words  []string
	target float64 // for a peer: the ratio that we must reach
	rates  []float64
}

func (c *contender) best() float64 { return slices.Max(c.rates) }

var slots = strconv.Itoa(comm.Cores())

func short(b *measure.Bench) error {
	const tasks, few = 8000, 500 // GNU parallel gets fewer, to take about as long
	if err := b.Write("values", tasks, "%d"); err != nil {
		return err
	}
	if err := b.Write("few", few, "%d"); err != nil {
		return err
	}
	return race(b, "Short commands", ours(b, tasks, "--", "/bin/echo", "{}", "::::", "values"), []*contender{
		{name: "GNU parallel", tasks: few, target: 4, words: []string{"parallel", "--will-cite", "-j", slots, "/bin/echo", "{}", "::::", "few"}},
		{name: "xargs -P", tasks: tasks, target: 0.8, words: []string{"xargs", "-a", "values", "-P", slots, "-n", "1", "/bin/echo"}},
	})
}

func bash(b *measure.Bench) error {
	const tasks = 6000
	if err := b.Write("lines", tasks, "x=%d; echo $((x * x))"); err != nil {
		return err
	}
	return race(b, "Lines that need bash", ours(b, tasks, "lines"), []*contender{
		{name: "xargs -P bash -c", tasks: tasks, target: 0.9, words: []string{"xargs", "-a", "lines", "-d", "\n", "-P", slots, "-n", "1", "bash", "-c"}},
	})
}

// ours runs a list bare and under each MPI. The launcher's start-up counts against us.
func ours(b *measure.Bench, tasks int, list ...string) []*contender {
	run := append([]string{b.Taskfarm, "run", "--out", "run"}, list...)
	all := []*contender{{name: "bare", tasks: tasks, words: run}}
	for _, l := range testenv.Launchers {
		if l.Installed() {
			all = append(all, &contender{name: l.Program, tasks: tasks, words: append(l.Prefix(comm.Cores()), run...)})
		}
	}
	return all
}

// race compares the best of each. All take turns, so that a change in the machine's load falls on all alike.
func race(b *measure.Bench, title string, ours, peers []*contender) error {
	for range rounds {
		for _, c := range slices.Concat(ours, peers) {
			if err := lap(b, c); err != nil {
				return err
			}
		}
	}
	for _, c := range ours {
		for _, peer := range peers {
			ratio := c.best() / peer.best()
			measure.Row(title+", "+c.name, fmt.Sprintf("%.0f/s", c.best()), fmt.Sprintf("%s: %.0f/s", peer.name, peer.best()),
				fmt.Sprintf("%.2f", ratio), fmt.Sprint("≥ ", peer.target), ratio >= peer.target)
		}
	}
	return nil
}

func lap(b *measure.Bench, c *contender) error {
	defer os.RemoveAll(filepath.Join(b.Dir, "run"))
	out, err := os.Create(filepath.Join(b.Dir, "printed"))
	if err != nil {
		return err
	}
	defer out.Close()
	took, err := b.Time(out, c.words...)
	if err != nil {
		return err
	}
	printed, err := os.ReadFile(out.Name())
	if lines := bytes.Count(printed, []byte("\n")); err == nil && lines != c.tasks {
		return fmt.Errorf("%s printed %d lines for %d tasks", c.name, lines, c.tasks)
	}
	c.rates = append(c.rates, float64(c.tasks)/took.Time.Seconds())
	return err
}
