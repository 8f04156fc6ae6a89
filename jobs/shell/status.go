package shell

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/console"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A Status is the state of a run folder of any kind.
type Status struct {
	State  string `json:"state"` // running, finished, stopped or crashed
	Reason string `json:"reason,omitempty"`

	Total     int `json:"total"`
	Done      int `json:"done"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
	Running   int `json:"running"`
	Pending   int `json:"pending"`

	// The rest describe the last launch.
	Started     time.Time     `json:"started,omitzero"`
	Elapsed     float64       `json:"elapsed"`
	Ranks       int           `json:"ranks"`
	Rate        float64       `json:"tasks_per_second,omitempty"`
	SecondsLeft float64       `json:"seconds_left,omitempty"`
	Tasks       []RunningTask `json:"running_tasks,omitempty"`

	progress console.Progress
}

// A RunningTask is a task in progress.
type RunningTask struct {
	Number   int     `json:"task"`
	Command  string  `json:"command"` // or the function's name
	Seconds  float64 `json:"seconds"`
	Progress float64 `json:"progress,omitempty"`
}

// Summary gives the counts in words, and the time left while the run is live.
func (s *Status) Summary() string {
	if s.State == "running" {
		return s.progress.String()
	}
	return s.progress.Counts()
}

func (t RunningTask) String() string {
	text := fmt.Sprintf("task %d, %s: %s", t.Number, console.Duration(time.Duration(t.Seconds*float64(time.Second))), console.OneLine(t.Command))
	if t.Progress > 0 {
		text += fmt.Sprintf(" (%.0f%%)", 100*t.Progress)
	}
	return text
}

// ReadStatus needs only the folder, so it works from any machine that sees it.
func ReadStatus(dir string) (*Status, error) {
	run, err := rundir.Open(dir)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	live := run.Live() // first: a launch that ends meanwhile is then not taken for a crash
	summary, err := run.Summary()
	if err != nil {
		return nil, err
	}
	tally := summary.Tally
	s := &Status{Started: summary.Launch.Time, Ranks: len(summary.Launch.Hosts), Running: tally.Busy}
	s.progress = console.Progress{Total: tally.Total, Done: tally.Done, Failed: tally.Failed, Cancelled: tally.Cancelled, Resumed: tally.Resumed}
	for _, r := range tally.Running {
		s.Tasks = append(s.Tasks, RunningTask{r.Index + 1, r.Function, time.Since(r.Since).Seconds(), r.Progress})
	}
	if HasList(dir) {
		if err := s.consultList(dir, live); err != nil {
			return nil, err
		}
	}
	s.conclude(summary, live)
	return s, nil
}

func (s *Status) conclude(summary rundir.Summary, live bool) {
	p := &s.progress
	s.Total, s.Done, s.Failed, s.Cancelled = p.Total, p.Done, p.Failed, p.Cancelled
	s.Pending = max(p.Total-p.Ended()-s.Running, 0)
	last := summary.Tally.Time
	switch stop := summary.Stop; {
	case stop != nil && stop.Complete && s.Pending == 0:
		s.State, last = "finished", stop.Time
	case stop != nil && stop.Complete:
		s.State, last = "stopped", stop.Time
	case stop != nil:
		s.State, s.Reason, last = "stopped", cmp.Or(stop.Error, stop.Reason), stop.Time
	case live:
		s.State, last = "running", time.Now()
	default:
		s.State = "crashed"
	}
	if !s.Started.IsZero() {
		p.Elapsed = max(last.Sub(s.Started), 0)
	}
	if s.Elapsed = p.Elapsed.Seconds(); s.State == "running" && p.Rate() > 0 {
		s.Rate, s.SecondsLeft = p.Rate(), p.Left().Seconds()
	}
}

// consultList corrects the launch's own counts by the list, which may have grown since.
func (s *Status) consultList(dir string, live bool) (err error) {
	if s.progress.Total, err = list.Count(dir); err != nil {
		return err
	}
	if live {
		return s.nameTasks(dir)
	}
	if s.progress.Ended() == s.progress.Total {
		return nil
	}
	// The launch may have ended before it came to tasks that earlier ones finished.
	folder, err := Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	s.progress = console.Progress{Total: s.progress.Total}
	for t, err := range folder.Tasks() {
		switch {
		case err != nil:
			return err
		case t.State == Done:
			s.progress.Done++
		case t.State == Cancelled:
			s.progress.Cancelled++
		case t.State != Pending:
			s.progress.Failed++
		}
	}
	return nil
}

func (s *Status) nameTasks(dir string) error {
	trial := trialTasks(readSettings(dir).Trial, s.progress.Total)
	slices.SortFunc(s.Tasks, func(a, b RunningTask) int { return a.Number - b.Number })
	byNumber := map[int]*RunningTask{}
	for i := range s.Tasks {
		t := &s.Tasks[i]
		if t.Number <= len(trial) {
			t.Number = trial[t.Number-1]
		}
		byNumber[t.Number] = t
	}
	for e, err := range new(Job).stored(dir, &cursor{}, func(number int) bool { return byNumber[number] != nil }) {
		if err != nil {
			return err
		}
		byNumber[e.Number].Command = shown(e.Command, Usage{})
		if delete(byNumber, e.Number); len(byNumber) == 0 {
			break
		}
	}
	return nil
}
