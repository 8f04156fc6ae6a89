package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

func timeRow(measure string, took, limit time.Duration) {
	row(measure, fmt.Sprintf("%.2f s", took.Seconds()), "", "", "< "+limit.String(), took < limit)
}

// longList starts five million tasks, and stops them after a few seconds.
func (b *bench) longList() error {
	if err := b.write("tasks", 5_000_000, "/bin/echo --input data/sample.csv --seed %d --steps 1000"); err != nil {
		return err
	}
	cmd := b.command(b.taskfarm, "run", "--out", "run", "tasks")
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
	row("5 million tasks: memory in the first 5 s", fmt.Sprintf("%.0f MB", peak(cmd)), "", "", "< 500 MB", peak(cmd) < 500)
	return nil
}

func (b *bench) resume() error {
	const tasks = 1_000_000
	run := []string{b.taskfarm, "run", "--out", "run", "--resume", "tasks"}
	if err := b.write("tasks", tasks, "/bin/echo --input data/sample.csv --seed %d --steps 1000"); err != nil {
		return err
	}
	if _, err := b.time(nil, append(run, "--trial", "1")...); err != nil {
		return err
	}
	if err := finishAll(filepath.Join(b.dir, "run")); err != nil {
		return err
	}
	resumed, err := b.time(nil, run...)
	if err != nil {
		return err
	}
	var report strings.Builder
	status, err := b.time(&report, b.taskfarm, "status", "run")
	if err != nil || !strings.Contains(report.String(), "1,000,000 of 1,000,000") {
		return errors.Join(errors.New(report.String()), err)
	}
	const title = "A finished million (records copied from one real task): "
	timeRow(title+"`status`", status.time, time.Second)
	timeRow(title+"`--resume`", resumed.time, 3*time.Second)
	row(title+"memory of `--resume`", fmt.Sprintf("%.0f MB", resumed.megabytes), "", "", "< 500 MB", resumed.megabytes < 500)
	return nil
}

// finishAll records every pending task as if it had run like the one that has. Running them would take five minutes.
func finishAll(dir string) error {
	model, err := firstFinish(dir)
	if err != nil {
		return err
	}
	folder, err := shell.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	journal, err := rundir.Create(dir, true)
	if err != nil {
		return err
	}
	for t, err := range folder.Tasks() {
		if err != nil {
			return err
		}
		finish := model
		finish.ID, finish.Index, finish.Output = t.ID, t.Number-1, rundir.Text{}
		finish.Started = model.Started.Add(time.Duration(t.Number) * model.Duration)
		journal.Append(&rundir.Start{ID: t.ID, Index: finish.Index, Time: finish.Started})
		journal.AppendText(&finish.Output, []byte(t.Command))
		journal.Append(&finish)
	}
	return journal.Close()
}

func firstFinish(dir string) (rundir.Finish, error) {
	run, err := rundir.Open(dir)
	if err != nil {
		return rundir.Finish{}, err
	}
	defer run.Close()
	for record := range run.Records() {
		if finish, ok := record.(*rundir.Finish); ok {
			finish.Value = slices.Clone(finish.Value)
			return *finish, nil
		}
	}
	return rundir.Finish{}, errors.New("the trial ran no task")
}

type counter int64

func (c *counter) Write(b []byte) (int, error) {
	*c += counter(len(b))
	return len(b), nil
}

func (b *bench) output() error {
	var costs []cost
	for _, size := range []counter{500e6, 5e9} {
		var printed counter
		took, err := b.time(&printed, b.taskfarm, "run", "--", "yes step 1 energy 1.5 converged no | head -c", ":::", fmt.Sprint(size))
		if err != nil || printed != size {
			return errors.Join(fmt.Errorf("%d of %d bytes arrived", printed, size), err)
		}
		costs = append(costs, took)
	}
	ratio := costs[1].megabytes / costs[0].megabytes
	row("A task that prints 5 GB: memory", fmt.Sprintf("%.0f MB, in %.0f s", costs[1].megabytes, costs[1].time.Seconds()),
		fmt.Sprintf("a tenth of that: %.0f MB", costs[0].megabytes), fmt.Sprintf("%.2f", ratio), "≤ 1.5 (flat)", ratio <= 1.5)
	return nil
}
