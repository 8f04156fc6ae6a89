package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// rankCount is the value of -j.
type rankCount struct {
	count int    // 0 leaves the default
	typed string // for suggested commands, which may be run on other cores
}

var rankPattern = regexp.MustCompile(`^(?:[-+]?[0-9]{1,6}|[0-9]{1,6}(?:\.[0-9]+)?%)$`)

func (r *rankCount) register(cmd *cobra.Command) {
	cmd.Flags().VarP(r, "jobs", "j", "ranks to start without mpirun or srun; 50%, +2 and -1 count from the cores (default: the cores this process may use)")
}

func (r *rankCount) Type() string { return "N" }

func (r *rankCount) String() string { return cmp.Or(r.typed, "0") }

func (r *rankCount) Set(text string) (err error) {
	r.typed = text
	r.count, err = countRanks(text, comm.Cores())
	return err
}

// countRanks reads GNU parallel's N, N%, +N and -N.
func countRanks(text string, cores int) (int, error) {
	if !rankPattern.MatchString(text) {
		return 0, errors.New("give a number such as 8, a share of the cores such as 50%, or the cores and +2 or -1")
	}
	if last := len(text) - 1; text[last] == '%' {
		percent, err := strconv.ParseFloat(text[:last], 64)
		return max(int(math.Ceil(float64(cores)*percent/100)), 1), err
	}
	n, err := strconv.Atoi(text)
	if text[0] == '+' || text[0] == '-' {
		n = max(cores+n, 1)
	}
	return n, err
}

// groupSize is the value of --group-size.
type groupSize int

func (g *groupSize) Type() string { return "N|node" }

func (g *groupSize) String() string {
	if *g == taskfarm.PerNode {
		return "node"
	}
	return strconv.Itoa(int(*g))
}

func (g *groupSize) Set(text string) error {
	n, err := strconv.Atoi(text)
	switch {
	case text == "node":
		n = taskfarm.PerNode
	case err != nil || n < 1:
		return errors.New("give a positive number, or node")
	}
	*g = groupSize(n)
	return nil
}

// expectedValues describes the types for which pflag passes on the errors of Go's parsers.
var expectedValues = map[string]string{
	"bool":     "true or false",
	"int":      "a whole number",
	"uint64":   "a whole number, 0 or more",
	"float64":  "a number",
	"duration": "a time with its unit, such as 90s or 10m",
}

// explainValue says what a flag takes, if err is about its value.
func explainValue(err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	flag, advice := invalid.GetFlag(), invalid.Unwrap().Error()
	if errors.Is(err, strconv.ErrRange) {
		advice = "it is out of range"
	} else if expected, ok := expectedValues[flag.Value.Type()]; ok {
		advice = "give " + expected
	}
	return fmt.Errorf("--%s %q: %s", flag.Name, invalid.GetValue(), advice)
}
