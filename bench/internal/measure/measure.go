// Package measure times processes for the benchmarks, and prints their tables.
//
// It imports nothing of the project's: bench/library measures its own size.
package measure

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

// A Bench is the program to measure, and a scratch folder to run it in.
type Bench struct{ Taskfarm, Dir string }

// A Part is some rows of a table.
type Part struct {
	Name string
	Run  func(*Bench) error
}

// Main runs the parts that the flags ask for, each in a new folder.
func Main(header string, parts ...Part) {
	var names []string
	for _, p := range parts {
		names = append(names, p.Name)
	}
	only := flag.String("only", "", fmt.Sprint("run one part of ", names))
	binary := flag.String("taskfarm", "bin/taskfarm", "the program to measure")
	flag.Parse()
	log.SetFlags(0)
	path, err := filepath.Abs(*binary)
	if err != nil || *only != "" && !slices.Contains(names, *only) {
		log.Fatal(cmp.Or(err, fmt.Errorf("there is no part %q", *only)))
	}
	fmt.Println(header)
	for _, p := range parts {
		if *only != "" && *only != p.Name {
			continue
		}
		dir, err := os.MkdirTemp("", "taskfarm-bench")
		if err == nil {
			err = cmp.Or(p.Run(&Bench{path, dir}), os.RemoveAll(dir))
		}
		if err != nil {
			log.Fatalf("%s: %v", p.Name, err)
		}
	}
}

// Check ends the benchmark on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Header is the head of a table of Rows.
const Header = "| Measure | taskfarm | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|"

// Row prints one comparison. Without a target it has no verdict.
func Row(measure, ours, beside, ratio, target string, met bool) {
	verdict := map[bool]string{true: "yes", false: "**no**"}[met]
	if target == "" {
		verdict = ""
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", measure, ours, beside, ratio, target, verdict)
}

// Write makes a file of n lines, each with its number in place of %d.
func (b *Bench) Write(name string, n int, line string) error {
	file, err := os.Create(filepath.Join(b.Dir, name))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for i := range n {
		fmt.Fprintf(out, line+"\n", i+1)
	}
	return cmp.Or(out.Flush(), file.Close())
}
