// Package slurm reads the allocation that a process runs in, and takes a run
// through the queue.
//
// An allocation is the nodes and time that SLURM has given a job. A launcher
// starts one rank on each of its cores. A submission is a batch script and a run
// folder; it may take a chain of jobs, each of which queues its follower as it
// starts and cancels it if there turns out to be nothing to follow up. So a job
// that is killed outright does not break the chain, and the queue never holds
// more than two of its jobs; the price is that compute nodes must be able to run
// sbatch.
//
// SLURM is reached only through its commands, whose options change far less
// between releases than its library does.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/taskfarm-hpc/farm/comm"
)

// ask runs a SLURM command and returns its output. An error is in the command's own words.
func ask(ctx context.Context, program string, args ...string) (string, error) {
	output, _, err := converse(ctx, "", program, args...)
	return output, err
}

// converse is ask with standard input, and with the command's warnings.
func converse(ctx context.Context, input, program string, args ...string) (output, warnings string, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	cmd.Env = outsideAnyJob(os.Environ())
	if program != "sbatch" { // which hands its environment to the job
		cmd.Env = append(withoutPrefixes(cmd.Env, "SQUEUE_", "SINFO_", "SCANCEL_"), "SLURM_TIME_FORMAT=%s")
	}
	err = cmd.Run()
	output, warnings = strings.TrimSpace(stdout.String()), strings.TrimSpace(stderr.String())
	switch {
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%s is not on PATH: this needs a machine with SLURM's commands, such as a login node", program)
	case err != nil:
		err = errors.New(cmp.Or(warnings, program+": "+err.Error()))
	}
	return output, warnings, err
}

// outsideAnyJob removes what describes the present job. A job submitted from
// inside it would inherit all that, and its srun would ask for the wrong things.
func outsideAnyJob(environ []string) []string {
	if os.Getenv("SLURM_JOB_ID") == "" {
		return environ
	}
	settings := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return !hasAnyPrefix(entry, "SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT=", "SLURM_TIME_FORMAT=")
	})
	return append(settings, withoutPrefixes(comm.ChildEnv(environ),
		"SLURM_", "SLURMD_", "SRUN_", stopAtVariable+"=", taskVariable+"=",
		"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=")...)
}

const (
	stopAtVariable = "TASKFARM_STOP_AT"
	folderVariable = "TASKFARM_OUT"
	taskVariable   = "TASKFARM_TASK_ID"
)

func withoutPrefixes(environ []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return hasAnyPrefix(entry, prefixes...) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
