package report

import (
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// advice says what the figures suggest, and nothing where they suggest nothing.
func (r *run) advice(a *account, sampling bool) []string {
	all := []string{r.onBadHost(), r.onCollectives(a), r.onStartUp(), r.onProcessors()}
	if !sampling {
		all = append([]string{r.onBalance(a), r.onShortTasks(a), r.onSlowHost()}, all...)
	} else if a.OutOfWork >= 0.3 && r.elapsed >= 10 {
		all = append(all, percent(a.OutOfWork)+" out of work: run as many chains as there are groups, or give each chain more ranks with --group-size.")
	}
	return slices.DeleteFunc(all, func(s string) bool { return s == "" })
}

// finishBound is a time by which that many groups, given the longest tasks first, would certainly
// be done: a task starts no later than the work before it divided by the groups.
func (r *run) finishBound(groups int) (bound float64) {
	before := 0.0
	for i, length := range slices.Backward(r.sorted) {
		if len(r.sorted)-i <= groups {
			bound = max(bound, length)
		} else {
			bound = max(bound, before/float64(groups)+length)
		}
		before += length
	}
	return bound
}

func (r *run) onBalance(a *account) string {
	if !r.complete || a.OutOfWork < 0.15 || len(r.sorted) == 0 {
		return ""
	}
	advice := percent(a.OutOfWork) + " out of work"
	enough := 1 + sort.Search(r.groups, func(i int) bool { return r.finishBound(i+1) <= 1.05*r.elapsed })
	best := r.finishBound(r.groups)
	switch {
	case enough < r.groups && best < 0.85*r.elapsed:
		advice += fmt.Sprintf(": with the longest tasks first, these groups would finish in %s, or %s of the %s would finish as soon as they did.", duration(best), commas(enough), commas(r.groups))
	case enough < r.groups:
		advice += fmt.Sprintf(": %s of the %s groups would finish as soon, given the longest tasks first.", commas(enough), commas(r.groups))
	default:
		advice += ": the last tasks kept the other groups waiting, and smaller tasks would share out better."
	}
	if longest := r.sorted[len(r.sorted)-1]; longest > 0.7*r.elapsed {
		advice += " No number of groups can beat the longest task, " + duration(longest) + "."
	}
	if r.commands.total == 0 {
		advice += " This holds if the program has all its tasks ready at the start."
	}
	return advice
}

func (r *run) onShortTasks(a *account) string {
	lost := a.Dead - a.OutOfWork
	switch {
	case lost < 0.15 || r.elapsed < 1 || len(r.sorted) < 20:
		return ""
	case r.median() < 0.05:
		return fmt.Sprintf("%s went between tasks, which take only %s each: put more work in each one.", percent(lost), duration(r.median()))
	}
	return percent(lost) + " went between tasks although they are not short: look for large inputs or results, a slow source of tasks, or more ranks than cores."
}

func (r *run) onCollectives(a *account) string {
	if a.Blocked < 0.25 {
		return ""
	}
	return percent(a.Blocked) + " went on a group's ranks waiting for each other: use a smaller --group-size, and no more ranks than cores."
}

func (r *run) onStartUp() string {
	if r.timing == nil || r.timing.StartUp < max(2, r.elapsed/3) {
		return ""
	}
	return fmt.Sprintf("%s passed before the first task, against %s of tasks: more ranks would not shorten that part.", duration(r.timing.StartUp), duration(r.elapsed))
}

func (r *run) onProcessors() string {
	c := r.commands
	if c.wall == 0 || r.median() < 1 || c.cpu > 0.4*c.wall {
		return ""
	}
	return "Tasks used a processor for only " + percent(c.cpu/c.wall) + " of their time: they wait for files or the network, or ranks outnumber cores."
}

// A hostRecord is how one node's finished tasks went.
type hostRecord struct {
	lengths []float64
	failed  int
}

func (r *run) byHost() map[string]*hostRecord {
	hosts := map[string]*hostRecord{}
	for i := range r.spans {
		s := &r.spans[i]
		if s.outcome == unfinished || s.outcome == rundir.Cancelled {
			continue
		}
		h := hosts[s.host]
		if h == nil {
			h = &hostRecord{}
			hosts[s.host] = h
		}
		if s.outcome == rundir.Done {
			h.lengths = append(h.lengths, s.length)
		} else {
			h.failed++
		}
	}
	return hosts
}

func (r *run) onBadHost() string {
	if len(r.failures) < 5 {
		return ""
	}
	hosts, failed, all := r.byHost(), 0, 0
	for _, h := range hosts {
		failed, all = failed+h.failed, all+h.failed+len(h.lengths)
	}
	for name, h := range hosts {
		// A broken node fails fast and so takes many tasks: compare rates, not counts.
		here := h.failed + len(h.lengths)
		if h.failed >= 5 && 10*h.failed >= 8*failed && all-here >= 10 && h.failed*(all-here) >= 10*max(failed-h.failed, 1)*here {
			return fmt.Sprintf("%s of %s failures were on %s: have that node checked, or leave it out.", commas(h.failed), commas(failed), clip(name, 80))
		}
	}
	return ""
}

func (r *run) onSlowHost() string {
	hosts := r.byHost()
	worst, slowest := 2*r.median(), ""
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		lengths := hosts[name].lengths
		// The quickest quarter, so that a few long tasks do not accuse their node.
		if slices.Sort(lengths); len(lengths) >= 20 && lengths[len(lengths)/4] > worst {
			worst, slowest = lengths[len(lengths)/4], name
		}
	}
	if slowest == "" {
		return ""
	}
	return fmt.Sprintf("Three in four tasks on %s took over %s, against a median of %s: that node may be slow or shared.", clip(slowest, 80), duration(worst), duration(r.median()))
}
