package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/bench/internal/finished"
	"github.com/taskfarm-hpc/farm/bench/internal/measure"
)

func timeRow(title string, took, limit time.Duration) {
	measure.Row(title, fmt.Sprintf("%.2f s", took.Seconds()), "", "", "< "+limit.String(), took < limit)
}

// longList starts five million tasks, and stops them after a few seconds.
func longList(b *measure.Bench) error {
	if err := b.Write("tasks", 5_000_000, finished.Line); err != nil {
		return err
	}
	cmd := b.Command(b.Taskfarm, "run", "--out", "run", "tasks")
	stdout, err := cmd.StdoutPipe()
	began := time.Now()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return err
	}
	_, err = bufio.NewReader(stdout).ReadString('\n')
	first := time.Since(began)
	time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	_, _ = io.Copy(io.Discard, stdout)
	if ended := cmd.Wait(); err != nil || cmd.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) {
		return errors.Join(errors.New("the run did not go on until it was stopped"), err, ended)
	}
	timeRow("5 million tasks: first output", first, 2*time.Second)
	measure.Row("5 million tasks: memory in the first 5 s", fmt.Sprintf("%.0f MB", measure.Peak(cmd)), "", "", "< 500 MB", measure.Peak(cmd) < 500)
	return nil
}

func resume(b *measure.Bench) error {
	const tasks = 1_000_000
	run := []string{b.Taskfarm, "run", "--out", "run", "--resume", "tasks"}
	if err := finished.Run(b, "run", "tasks", tasks); err != nil {
		return err
	}
	resumed, err := b.Time(nil, run...)
	if err != nil {
		return err
	}
	var report strings.Builder
	status, err := b.Time(&report, b.Taskfarm, "status", "run")
	if err != nil || !strings.Contains(report.String(), "1,000,000 of 1,000,000") {
		return errors.Join(errors.New(report.String()), err)
	}
	const title = "A finished million (records copied from one real task): "
	timeRow(title+"`status`", status.Time, time.Second)
	timeRow(title+"`--resume`", resumed.Time, 3*time.Second)
	measure.Row(title+"memory of `--resume`", fmt.Sprintf("%.0f MB", resumed.Megabytes), "", "", "< 500 MB", resumed.Megabytes < 500)
	return nil
}

type counter int64

func (c *counter) Write(b []byte) (int, error) {
	*c += counter(len(b))
	return len(b), nil
}

func output(b *measure.Bench) error {
	var costs []measure.Cost
	for _, size := range []counter{500e6, 5e9} {
		var printed counter
		took, err := b.Time(&printed, b.Taskfarm, "run", "--", "yes step 1 energy 1.5 converged no | head -c", ":::", fmt.Sprint(size))
		if err != nil || printed != size {
			return errors.Join(fmt.Errorf("%d of %d bytes arrived", printed, size), err)
		}
		costs = append(costs, took)
	}
	ratio := costs[1].Megabytes / costs[0].Megabytes
	measure.Row("A task that prints 5 GB: memory", fmt.Sprintf("%.0f MB, in %.0f s", costs[1].Megabytes, costs[1].Time.Seconds()),
		fmt.Sprintf("a tenth of that: %.0f MB", costs[0].Megabytes), fmt.Sprintf("%.2f", ratio), "≤ 1.5 (flat)", ratio <= 1.5)
	return nil
}
