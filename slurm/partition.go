package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

type partition struct {
	name, limitText string
	limit           time.Duration
	up, usual, gpus bool
}

func partitions(ctx context.Context) ([]partition, error) {
	answer, err := ask(ctx, "sinfo", "--noheader", "--format=%P %a %l %G")
	var all []partition
	for line := range strings.Lines(answer) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		name, usual := strings.CutSuffix(fields[0], "*")
		limit, _ := parseLimit(fields[2])
		p := partition{name, fields[2], cmp.Or(limit, unlimited), fields[1] == "up", usual, strings.Contains(fields[3], "gpu")}
		// A partition has a line for each kind of node.
		if i := slices.IndexFunc(all, func(q partition) bool { return q.name == name }); i >= 0 {
			all[i].gpus = all[i].gpus && p.gpus
		} else {
			all = append(all, p)
		}
	}
	return all, err
}

// place returns the partition to name in the script, if one has to be named.
// SLURM by default accepts a job that is too long for its partition, and never runs it.
func place(ctx context.Context, options Options, limit time.Duration) (string, error) {
	if options.has("--reservation") {
		return "", nil // sinfo would describe other limits than those that apply
	}
	all, err := partitions(ctx)
	if err != nil {
		return "", err
	}
	if named := cmp.Or(os.Getenv("SBATCH_PARTITION"), options.value("--partition")); named != "" {
		i := slices.IndexFunc(all, func(p partition) bool { return p.name == named })
		if i >= 0 && limit > all[i].limit && !options.has("--qos", "-q", "--time-min") {
			return "", fmt.Errorf("partition %s allows at most %s, so the job would never start: %s", named, all[i].limitText, shorterJobs)
		}
		return "", nil
	}
	// The default first; then the shortest limit, which usually has the shortest
	// queue; and GPU nodes only if no others will do.
	order := func(p partition) int { return 2*oneIf(!p.usual) + oneIf(p.gpus) }
	slices.SortStableFunc(all, func(p, q partition) int {
		return cmp.Or(cmp.Compare(order(p), order(q)), cmp.Compare(p.limit, q.limit))
	})
	var refusals []string
	for _, p := range all {
		err := p.admits(ctx, options, limit)
		if err == nil {
			return p.name, nil
		}
		refusals = append(refusals, fmt.Sprintf("\n  %s: %s", p.name, strings.ReplaceAll(err.Error(), "\n", "\n    ")))
	}
	return "", fmt.Errorf("no partition will take this job:%s", strings.Join(refusals, ""))
}

const shorterJobs = "ask for less --time, and continue with --repeat"

func (p partition) admits(ctx context.Context, options Options, limit time.Duration) error {
	switch {
	case !p.up:
		return fmt.Errorf("it is not up")
	case limit > p.limit:
		return fmt.Errorf("it allows at most %s (%s)", p.limitText, shorterJobs)
	}
	args := []string{"--test-only", "--partition=" + p.name}
	for _, o := range options {
		args = append(args, o.word())
	}
	_, _, err := converse(ctx, "#!/bin/sh\n", "sbatch", args...)
	return err
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
