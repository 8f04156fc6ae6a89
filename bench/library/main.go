// Library times the farm on two ranks, in-process and under each MPI, beside
// SOAP's task_queue.py, mpi4py.futures and bare MPI.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
	"github.com/taskfarm-hpc/farm/internal/testenv"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

var (
	only      = flag.String("only", "", "run one part: rate, dead, idle, slow, memory, large or calls")
	taskQueue = flag.String("task-queue", os.Getenv("TASK_QUEUE_PY"), "path of SOAP's task_queue.py; its rows are skipped without")
	python    = flag.String("python", "/usr/bin/python3", "a Python whose mpi4py uses Open MPI")
	child     = flag.String("workload", "", "perform one workload, given as JSON")
)

// The in-process column has no launcher.
var launchers = []*testenv.Launcher{nil, &testenv.OpenMPI, &testenv.MPICH}

func main() {
	flag.Parse()
	if *child != "" {
		var w workload
		measure.Check(json.Unmarshal([]byte(*child), &w))
		taskfarm.Exit(w.perform())
	}
	fmt.Println("| two ranks | in-process | Open MPI | MPICH | target |\n|---|---|---|---|---|")
	for _, part := range []struct {
		name string
		run  func()
	}{{"rate", rate}, {"dead", deadTime}, {"idle", idling}, {"slow", slow}, {"memory", memory}, {"large", large}, {"calls", everyCall}} {
		if *only == "" || *only == part.name {
			part.run()
		}
	}
}

// launch runs a program on two ranks, and returns the figures that it prints.
func launch(l *testenv.Launcher, program string, args ...string) (f figures) {
	cmd := exec.Command(program, args...)
	if l != nil {
		cmd = l.Command(context.Background(), 2, program, args...)
	}
	measure.Check(measure.JSON(cmd, &f))
	return f
}

// median returns the middle of three runs, by one figure.
func median(by string, run func() figures) figures {
	runs := []figures{run(), run(), run()}
	slices.SortFunc(runs, func(a, b figures) int { return cmp.Compare(a[by], b[by]) })
	return runs[1]
}

// ours measures a workload with each launcher.
func ours(w workload) (all []figures) {
	for _, l := range launchers {
		all = append(all, median("seconds", func() figures { return once(l, w) }))
	}
	return all
}

func once(l *testenv.Launcher, w workload) figures {
	self, err := os.Executable()
	measure.Check(err)
	description, err := json.Marshal(w)
	measure.Check(err)
	return launch(l, self, "-workload", string(description))
}

const script = "bench/library/peers.py"

func soap(w workload) figures {
	how := map[bool]string{false: "sleep", true: "spin"}[w.Spin]
	return launch(&testenv.OpenMPI, *python, script, "task_queue", *taskQueue, fmt.Sprint(w.Tasks), fmt.Sprint(w.Length.Seconds()), how)
}

func row(name, target string, cell func(i int) string) {
	cells := []string{name}
	for i := range launchers {
		cells = append(cells, cell(i))
	}
	fmt.Println("|", strings.Join(append(cells, target), " | "), "|")
}

func rate() {
	got := ours(workload{Name: "map", Tasks: 4_000_000})
	row("`Map`, no-op tasks a second", "", func(i int) string { return fmt.Sprintf("%.2f M", got[i]["rate"]/1e6) })
	row("… the smaller rank's share", "", func(i int) string { return fmt.Sprintf("%.0f%%", 100*got[i]["share"]) })
	if *taskQueue != "" {
		peer := median("rate", func() figures { return soap(workload{Tasks: 20_000}) })["rate"]
		row(fmt.Sprintf("… against task_queue.py (%.0f a second)", peer), "100×", func(i int) string { return fmt.Sprintf("%.0f×", got[i]["rate"]/peer) })
	}
	peer := median("rate", func() figures {
		return launch(&testenv.OpenMPI, *python, "-m", "mpi4py.futures", script, "futures")
	})
	row(fmt.Sprintf("… against mpi4py.futures (%.2f M, chunks of %.0f)", peer["rate"]/1e6, peer["chunk"]), "above 1×",
		func(i int) string { return fmt.Sprintf("%.2f×", got[i]["rate"]/peer["rate"]) })
	got = ours(workload{Name: "rounds", Tasks: 2000})
	row("a `Map` of two tasks, there and back", "", func(i int) string { return fmt.Sprintf("%.0f µs", 1e6/got[i]["rate"]) })
}

func deadTime() {
	for _, w := range []workload{
		{Tasks: 2000, Length: time.Millisecond}, {Tasks: 2000, Length: time.Millisecond, Spin: true},
		{Tasks: 400, Length: 10 * time.Millisecond}, {Tasks: 400, Length: 10 * time.Millisecond, Spin: true},
	} {
		w.Name, w.Folder = "even", true
		name, target := fmt.Sprintf("dead time, %v %s tasks", w.Length, map[bool]string{false: "sleeping", true: "busy"}[w.Spin]), ""
		if *taskQueue != "" {
			peer := soap(w)["dead"]
			name, target = fmt.Sprintf("%s (task_queue.py %.1f%%)", name, 100*peer), fmt.Sprintf("%.1f%%", 100*peer/5)
		}
		if w.Length == 10*time.Millisecond {
			target = "0.5%"
		}
		got := ours(w)
		row(name, target, func(i int) string { return fmt.Sprintf("%.2f%%", 100*got[i]["dead"]) })
	}
}

func idling() {
	row("an idle rank, share of a core", "3%", func(i int) string {
		return fmt.Sprintf("%.1f%%", 100*once(launchers[i], workload{Name: "idle", Length: 2 * time.Second})["core"])
	})
}

// everyCall keeps a run folder, which is the slower case.
func everyCall() {
	for _, c := range calls {
		row(fmt.Sprintf("%s: %s / %s", c.name, humanize.Comma(int64(c.small)), humanize.Comma(int64(c.large))), "", func(i int) string {
			seconds := func(n int) float64 {
				return once(launchers[i], workload{Name: c.name, Tasks: n, Folder: true})["seconds"]
			}
			return fmt.Sprintf("%.1f ms / %.2f s", 1e3*seconds(c.small), seconds(c.large))
		})
	}
}

func slow() {
	const length = 100 * time.Millisecond
	// The ideal is both ranks sharing the slow tasks, after the quick ones.
	quick := ours(workload{Name: "hidden", Tasks: 200_000})
	row("200,020 quick tasks alone", "", func(i int) string { return fmt.Sprintf("%.0f ms", 1e3*quick[i]["seconds"]) })
	ideal := func(i int) float64 { return (slowTasks * length / 2).Seconds() + quick[i]["seconds"] }
	for _, name := range []string{"hidden", "clustered"} {
		got := ours(workload{Name: name, Tasks: 200_000, Length: length})
		row(fmt.Sprintf("20 tasks of %v %s among 200,000: over the ideal", length, name), length.String(),
			func(i int) string { return fmt.Sprintf("%.0f ms", 1e3*(got[i]["seconds"]-ideal(i))) })
	}
}

func memory() {
	const tasks = 10_000_000
	var bare []float64
	row("`Stream` of 10 million, peak memory", "200 MB", func(i int) string {
		bare = append(bare, once(launchers[i], workload{Name: "stream", Tasks: tasks})["megabytes"])
		return fmt.Sprintf("%.0f MB", bare[i])
	})
	row("… more with a run folder, a task", "40 B", func(i int) string {
		return fmt.Sprintf("%.1f B", (once(launchers[i], workload{Name: "stream", Tasks: tasks, Folder: true})["megabytes"]-bare[i])*1e6/tasks)
	})
	small, big := ours(workload{Name: "map", Tasks: tasks / 10}), ours(workload{Name: "map", Tasks: tasks})
	row("`Map` of 10 million against 1 million, time", "12×", func(i int) string { return fmt.Sprintf("%.1f×", big[i]["seconds"]/small[i]["seconds"]) })
}

func large() {
	got := ours(workload{Name: "large", Tasks: 20})
	row("100 MB results", "", func(i int) string { return fmt.Sprintf("%.1f GB/s", got[i]["rate"]*resultBytes/1e9) })
	row("… against bare MPI", "0.5×", func(i int) string {
		l := cmp.Or(launchers[i], &testenv.OpenMPI)
		raw := launch(l, *python, script, "bandwidth", l.Name)["rate"]
		return fmt.Sprintf("%.2f× of %.1f GB/s", got[i]["rate"]*resultBytes/raw, raw/1e9)
	})
}
