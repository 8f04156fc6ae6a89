package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// unfinished stands for the outcome of a task that a group still had at the end.
const unfinished rundir.Outcome = 255

// A span is one task's time on a group, in seconds from the first dispatch.
type span struct {
	start, length  float64
	id             rundir.ID
	function, host string
	index, group   int32
	outcome        rundir.Outcome
}

func (s *span) end() float64 { return s.start + s.length }

// A launch is what the journal says about one start or resume.
type launch struct {
	rundir.Launch
	launchNumber int
	spans        []span
	steals       []rundir.Steal
	out          map[rundir.ID]rundir.Start // handed out and not finished
	end          time.Time
	complete     bool
}

// A run is a folder's journal, boiled down.
type run struct {
	launch
	Tally    rundir.Tally
	Stop     *rundir.Stop
	Launches int
	live     bool
	timing   *timing // nil unless timing.json describes this launch
	commands *commands

	done, cancelled int
	failures        map[rundir.ID]*rundir.Finish

	origin  time.Time
	elapsed float64
	groups  int
	sorted  []float64 // lengths of finished tasks, rising
}

// timing is part of timing.json.
type timing struct {
	Tasks     int
	GroupSize int     `json:"group_size"`
	StartUp   float64 `json:"start_up"`
	Dead      float64 `json:"dead_time_fraction"`
	Waiting   float64 `json:"wait_for_task_fraction"`
	OutOfWork float64 `json:"out_of_work_fraction"`
	Blocked   float64 `json:"blocked_in_collectives_fraction"`
}

func readRun(folder *rundir.Folder, dir string) (*run, error) {
	r := &run{live: folder.Live(), failures: map[rundir.ID]*rundir.Finish{}}
	summary, err := folder.Summary()
	if err != nil {
		return nil, err
	}
	r.Tally, r.Stop = summary.Tally, summary.Stop
	cancelled := map[rundir.ID]bool{}
	var earlier launch
	for record, err := range folder.Records() {
		if err != nil {
			return nil, err
		}
		switch record := record.(type) {
		case *rundir.Launch:
			if len(r.spans) > 0 {
				earlier = r.launch
			}
			r.Launches++
			r.launch = launch{Launch: *record, launchNumber: r.Launches, end: record.Time, out: map[rundir.ID]rundir.Start{}}
			r.Args, r.Hosts = slices.Clone(record.Args), slices.Clone(record.Hosts)
			if r.Launches == summary.Launches {
				r.spans = make([]span, 0, summary.Finished)
			}
		case *rundir.Start:
			r.out[record.ID], r.end = *record, later(r.end, record.Time)
		case *rundir.Steal:
			r.steals = append(r.steals, *record)
		case *rundir.Stop:
			r.end, r.complete = record.Time, record.Complete
		case *rundir.Finish:
			r.finish(record, cancelled)
		}
	}
	r.cancelled = len(cancelled)
	switch {
	case r.live:
		r.end = time.Now()
	case len(r.spans) == 0 && len(earlier.spans) > 0:
		r.launch = earlier
	case r.Stop != nil:
		r.timing = readTiming(dir)
	default:
		r.end = later(r.end, r.Tally.Time)
	}
	r.settle()
	return r, nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (r *run) finish(f *rundir.Finish, cancelled map[rundir.ID]bool) {
	delete(r.out, f.ID)
	delete(r.failures, f.ID)
	delete(cancelled, f.ID)
	switch f.Outcome {
	case rundir.Done:
		r.done++
	case rundir.Cancelled:
		cancelled[f.ID] = true
	default:
		kept := *f
		kept.Value = nil
		r.failures[f.ID] = &kept
	}
	if f.Duration > 0 && f.Group >= 0 {
		r.end = later(r.end, f.Started.Add(f.Duration))
		r.spans = append(r.spans, span{f.Started.Sub(r.Time).Seconds(), f.Duration.Seconds(), f.ID, f.Function, f.Host, int32(f.Index), int32(f.Group), f.Outcome})
	}
}

// readTiming gives nil for a missing or torn file: the journal can stand in for it.
func readTiming(dir string) (t *timing) {
	if rundir.ReadTiming(dir, &t) != nil {
		return nil
	}
	return t
}

// settle counts the groups, adds the tasks in progress, and starts the clock at the first task.
func (r *run) settle() {
	size := r.GroupSize
	if r.timing != nil {
		size = cmp.Or(r.timing.GroupSize, size)
	}
	layout, _ := taskfarm.Layout(r.Hosts, size) // without it, the groups that did work still show
	r.groups = len(layout)
	lastEnd := map[int32]float64{}
	for i := range r.spans {
		s := &r.spans[i]
		lastEnd[s.group] = max(lastEnd[s.group], s.end())
		r.sorted = append(r.sorted, s.length)
	}
	slices.Sort(r.sorted)
	if !r.complete {
		r.addUnfinished(lastEnd)
	}
	if len(r.spans) == 0 {
		return
	}
	first := slices.MinFunc(r.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) }).start
	r.origin = r.Time.Add(time.Duration(first * float64(time.Second)))
	for i := range r.spans {
		s := &r.spans[i]
		s.start -= first
		r.elapsed, r.groups = max(r.elapsed, s.end()), max(r.groups, int(s.group)+1)
	}
}

// addUnfinished takes each group to be at the first task that it was handed and has not reported.
func (r *run) addUnfinished(lastEnd map[int32]float64) {
	seen := map[int]bool{}
	for _, s := range slices.SortedFunc(maps.Values(r.out), func(a, b rundir.Start) int { return cmp.Or(a.Time.Compare(b.Time), a.Index-b.Index) }) {
		start := max(s.Time.Sub(r.Time).Seconds(), lastEnd[int32(s.Group)])
		if length := r.end.Sub(r.Time).Seconds() - start; !seen[s.Group] && s.Group >= 0 && length > 0 {
			r.spans = append(r.spans, span{start, length, s.ID, "task", "", int32(s.Index), int32(s.Group), unfinished})
		}
		seen[s.Group] = true
	}
}

func (r *run) median() float64 {
	if len(r.sorted) == 0 {
		return 0
	}
	return r.sorted[len(r.sorted)/2]
}

// name is a command with its number, or else a function with its position in its batch.
func (r *run) name(id rundir.ID, function string, index int) string {
	if c, ok := r.commands.byID[id]; ok {
		return fmt.Sprintf("#%d %s", c.number, c.line)
	}
	return fmt.Sprintf("%s[%d]", clip(function, 80), index)
}
