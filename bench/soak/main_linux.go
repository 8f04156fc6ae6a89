// Soak runs random workloads under each transport, breaks them at random,
// resumes them, and demands the results of an unbroken run.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

var (
	rounds  = flag.Int("rounds", 500, "how many")
	first   = flag.Uint64("first", 1, "the number of the first round, which seeds it")
	network = flag.Bool("network", true, "also run a job across two network namespaces; needs root")
	binary  = flag.String("taskfarm", "bin/taskfarm", "the program to test")
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == "program" {
		libraryProgram(os.Args[2:])
	}
	flag.Parse()
	var err error
	*binary, err = filepath.Abs(*binary)
	measure.Check(err)
	scratch, err := os.MkdirTemp("", "taskfarm-soak")
	measure.Check(err)

	start, faults := time.Now(), map[string]int{}
	for number := *first; number < *first+uint64(*rounds); number++ {
		r := round{rng: rand.New(rand.NewPCG(number, 0)), dir: filepath.Join(scratch, fmt.Sprint(number)), faults: faults}
		if err := r.play(); err != nil {
			log.Fatalf("round %d, kept in %s: %v\nRepeat it with -first %[1]d -rounds 1.", number, r.dir, err)
		}
		measure.Check(os.RemoveAll(r.dir))
		if done := number - *first + 1; done%25 == 0 {
			fmt.Printf("%d rounds, %.0f s\n", done, time.Since(start).Seconds())
		}
	}
	fmt.Printf("%d rounds lost nothing and never hung. Faults that struck an unfinished run: %v\n", *rounds, faults)
	if *network {
		measure.Check(acrossNetwork(filepath.Join(scratch, "network")))
	}
	measure.Check(os.RemoveAll(scratch))
}
