// Shell measures `taskfarm run` beside GNU parallel and xargs, and on very large lists and output.
// Run it from the repository's root, after make.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	only := flag.String("only", "", "run one part: short, bash, list, resume or output")
	binary := flag.String("taskfarm", "bin/taskfarm", "the program to measure")
	flag.Parse()
	log.SetFlags(0)
	if err := measure(*binary, *only); err != nil {
		log.Fatal(err)
	}
}

type part struct {
	name string
	run  func(*bench) error
}

var parts = []part{
	{"short", (*bench).short}, {"bash", (*bench).bash}, {"list", (*bench).longList}, {"resume", (*bench).resume}, {"output", (*bench).output},
}

func measure(binary, only string) (err error) {
	if only != "" && !slices.ContainsFunc(parts, func(p part) bool { return p.name == only }) {
		return fmt.Errorf("there is no part %q", only)
	}
	b := &bench{}
	if b.taskfarm, err = filepath.Abs(binary); err != nil {
		return err
	}
	fmt.Println("| Measure | taskfarm | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
	for _, p := range parts {
		if only != "" && only != p.name {
			continue
		}
		if b.dir, err = os.MkdirTemp("", "bench-shell"); err != nil {
			return err
		}
		err = p.run(b)
		os.RemoveAll(b.dir)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func row(measure, ours, peer, ratio, target string, met bool) {
	verdict := "**no**"
	if met {
		verdict = "yes"
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", measure, ours, peer, ratio, target, verdict)
}
