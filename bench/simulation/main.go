// Simulation drives the real scheduler with simulated ranks, to show dead time
// at sizes that one machine cannot run. Message and journal costs are measured
// first, and the scheduler is charged the time that it really takes.
package main

import (
	"flag"
	"fmt"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

const tasksEach = 100

var (
	most    = flag.Int("ranks", 131_072, "the most ranks to simulate")
	probing = flag.Bool("probe", false, "measure message costs, as one of two MPI ranks")
)

func main() {
	if flag.Parse(); *probing {
		measure.Check(probe())
		return
	}
	c, err := measureCosts()
	measure.Check(err)
	fmt.Printf("Measured: send %v, receive %v, latency %v, journal %v a task and %v a write.\n\n", c.Send, c.Receive, c.Latency, c.Record, c.Write)
	fmt.Println("| simulated dead time | 1 ms tasks | 10 ms | 100 ms | 1 s |\n|---|---|---|---|---|")
	lengths := []time.Duration{time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second}
	saturation := slices.Repeat([]int{*most}, len(lengths)) // by the dispatcher's time a task in the last run
	for ranks := max(*most/512, 1); ranks <= *most; ranks *= 8 {
		fmt.Printf("| %d ranks |", ranks)
		for i, length := range lengths {
			if ranks > 8*saturation[i] {
				fmt.Print(" saturated |")
				continue
			}
			o := simulate(c, ranks, tasksEach, length)
			saturation[i] = int(length / o.dispatchPerTask)
			fmt.Printf(" %.2f%% |", 100*o.deadTime)
		}
		fmt.Println()
	}
	fmt.Print("| ranks that saturate the dispatcher |")
	for _, ranks := range saturation {
		fmt.Printf(" %d |", ranks)
	}
	fmt.Println("\n\nTarget: under 2% at 131,072 ranks with 1 s tasks.")
}
