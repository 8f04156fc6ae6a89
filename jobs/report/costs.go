package report

import (
	"cmp"
	"html/template"
	"math"
	"slices"

	"github.com/taskfarm-hpc/farm/jobs/report/internal/chart"
)

// An account splits all ranks' time, as shares.
type account struct {
	Dead, Waiting, OutOfWork, Blocked float64
	Estimated                         bool // from the journal, since ranks report their own only at the end
}

type accountPart struct {
	Class, Name, Meaning string
	Share                float64
}

// Parts lists the shares that add up to one.
func (a *account) Parts() []accountPart {
	parts := []accountPart{
		{"task", "In tasks", "the work itself", 1 - a.Dead},
		{"waiting", "Waiting for a task", "there was work, on its way", a.Waiting},
		{"idle", "Out of work", "there was nothing to hand out", a.OutOfWork},
	}
	if a.Estimated {
		parts[1].Name, parts[1].Meaning, parts[2].Meaning = "Between tasks", "before a group's next task", "after a group's last task"
		return parts
	}
	return append(parts, accountPart{"other", "Other", "passing inputs and results", max(a.Dead-a.Waiting-a.OutOfWork, 0)})
}

func (r *run) account() *account {
	if t := r.timing; t != nil && t.Tasks > 0 {
		return &account{Dead: t.Dead, Waiting: t.Waiting, OutOfWork: t.OutOfWork, Blocked: t.Blocked}
	}
	lastEnd, work, after := make([]float64, r.groups), 0.0, 0.0
	for i := range r.spans {
		s := &r.spans[i]
		lastEnd[s.group], work = max(lastEnd[s.group], s.end()), work+s.length
	}
	for _, end := range lastEnd {
		after += r.elapsed - end
	}
	all := float64(r.groups) * r.elapsed
	a := &account{Dead: max(1-work/all, 0), Estimated: true}
	a.OutOfWork = min(after/all, a.Dead)
	a.Waiting = a.Dead - a.OutOfWork
	return a
}

// A quantity knows the round values of its kind, and their names.
type quantity struct {
	round []float64
	name  func(float64) string
}

var (
	timeTicks   = quantity{[]float64{1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 60, 600, 3600, 36000, 360000}, duration}
	memoryTicks = quantity{[]float64{1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13}, significantBytes}
)

// histogram bins positive, sorted values on a logarithmic scale.
func histogram(title string, sorted []float64, q quantity) template.HTML {
	if len(sorted) == 0 {
		return ""
	}
	const bins = 40
	x := chart.Axis{Min: math.Log(sorted[0]) - 0.1, Max: math.Log(sorted[len(sorted)-1]) + 0.1}
	x.Title = "median " + q.name(sorted[len(sorted)/2]) + ", most " + q.name(sorted[len(sorted)-1])
	for _, value := range q.round {
		if at := math.Log(value); at >= x.Min && at <= x.Max {
			x.Ticks = append(x.Ticks, chart.Tick{At: at, Label: q.name(value)})
		}
	}
	if len(x.Ticks) < 2 {
		x.Ticks = nil
		for _, share := range []float64{0.08, 0.5, 0.92} {
			at := x.Min + share*(x.Max-x.Min)
			x.Ticks = append(x.Ticks, chart.Tick{At: at, Label: q.name(math.Exp(at))})
		}
	}
	width := (x.Max - x.Min) / bins
	counts := make([]int, bins)
	for _, value := range sorted {
		counts[int((math.Log(value)-x.Min)/width)]++
	}
	most := float64(slices.Max(counts))
	figure := chart.New(pageWidth/2-12, 190, title, x, chart.Linear(0, max(most, 4), 3, "tasks"))
	for i, n := range counts {
		if from := x.Min + float64(i)*width; n > 0 { // a lone straggler must stay visible
			figure.Box("task", from, from+width, 0, max(float64(n), most/100),
				counted(n, "task")+" from "+q.name(math.Exp(from))+" to "+q.name(math.Exp(from+width)))
		}
	}
	return figure.HTML()
}

type straggler struct {
	Name, Time, Ratio, Ended, Host, Memory string
}

// longest returns the longest tasks, finished or not.
func (r *run) longest() (longest []*span) {
	const most = 8
	for i := range r.spans {
		if s := &r.spans[i]; len(longest) < most || s.length > longest[most-1].length {
			longest = append(longest[:min(len(longest), most-1)], s)
			slices.SortFunc(longest, func(a, b *span) int { return cmp.Compare(b.length, a.length) })
		}
	}
	return longest
}

func (r *run) stragglers() (list []straggler) {
	for _, s := range r.longest() {
		row := straggler{Name: r.name(s.id, s.function, int(s.index)), Time: duration(s.length), Ended: duration(s.end()), Host: clip(s.host, 80)}
		if r.median() > 0 {
			row.Ratio = significant(s.length/r.median()) + "×"
		}
		if s.outcome == unfinished {
			row.Ended = "not yet"
		}
		if memory := r.commands.byID[s.id].memory; memory > 0 {
			row.Memory = significantBytes(float64(memory))
		}
		list = append(list, row)
	}
	return list
}
