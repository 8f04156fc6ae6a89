package doctor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/slurm"
)

func (r *Report) compare(world *comm.Comm, ranks []rank, marker string) {
	if world.Library() != "" {
		r.fact("MPI", "%s (%s ABI)", world.Library(), world.Transport())
	}
	r.comparePlacement(ranks)
	r.compareWidths(ranks)
	r.compareBinaries(ranks)
	if marker != "" {
		r.compareFolders(ranks, filepath.Dir(marker))
	}
}

// hostsWhere lists, in rank order, the nodes that have a rank of some kind.
func hostsWhere(ranks []rank, kind func(rank) bool) (hosts []string) {
	seen := map[string]bool{}
	for _, each := range ranks {
		if kind(each) && !seen[each.Host] {
			hosts, seen[each.Host] = append(hosts, each.Host), true
		}
	}
	return hosts
}

// some joins the first few of a list that may have an item for every node.
func some(items []string) string {
	const most = 8
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

func (r *Report) comparePlacement(ranks []rank) {
	byHost := map[string][]rank{}
	for _, each := range ranks {
		byHost[each.Host] = append(byHost[each.Host], each)
	}
	var placed, crowded, idle []string
	for _, host := range hostsWhere(ranks, func(rank) bool { return true }) {
		placed = append(placed, fmt.Sprintf("%d on %s", len(byHost[host]), host))
		if n, cores := len(byHost[host]), usableCores(byHost[host]); n > cores {
			crowded = append(crowded, fmt.Sprintf("%s has %d ranks on %s", host, n, count(cores, "core")))
		}
	}
	r.fact("ranks", "%d: %s", len(ranks), some(placed))
	r.fact("binding", "%s", binding(byHost[ranks[0].Host]))
	if len(crowded) > 0 {
		r.warn("start fewer ranks, or give them more cores; only tasks that mostly wait gain from sharing one", "%s", some(crowded))
	}
	if a, _ := slurm.Current(); a != nil && len(byHost) < len(a.Nodes) {
		for _, node := range a.Nodes {
			if byHost[node.Name] == nil {
				idle = append(idle, node.Name)
			}
		}
		r.warn(fmt.Sprintf("start %d ranks, or start taskfarm with no launcher and no -j", a.Ranks()), "the job has nodes with no rank: %s", some(idle))
	}
}

// usableCores is how many cores a node's ranks have between them.
func usableCores(neighbours []rank) int {
	var cpus []int
	allowed := 0
	for _, each := range neighbours {
		cpus, allowed = append(cpus, each.Mask...), allowed+each.Cores
	}
	if comm.Launcher() == "" {
		allowed = neighbours[0].Cores // they are one process
	}
	slices.Sort(cpus)
	return min(allowed, cmp.Or(len(slices.Compact(cpus)), neighbours[0].Cores))
}

func binding(neighbours []rank) string {
	first := neighbours[0]
	if !slices.ContainsFunc(neighbours, func(each rank) bool { return !slices.Equal(each.Mask, first.Mask) }) {
		return fmt.Sprintf("none: the ranks on %s share %s", first.Host, count(first.Cores, "core"))
	}
	var masks []string
	for _, each := range neighbours {
		masks = append(masks, cpuList(each.Mask))
	}
	return fmt.Sprintf("the ranks on %s are bound to CPUs %s", first.Host, some(masks))
}

// cpuList writes sorted CPUs as 0-3+8.
func cpuList(cpus []int) string {
	var runs []string
	for first := 0; first < len(cpus); {
		last := first
		for last+1 < len(cpus) && cpus[last+1] == cpus[last]+1 {
			last++
		}
		run := fmt.Sprint(cpus[first])
		if last > first {
			run += fmt.Sprint("-", cpus[last])
		}
		runs, first = append(runs, run), last+1
	}
	return strings.Join(runs, "+")
}

func (r *Report) compareWidths(ranks []rank) {
	byWidth := func(a, b rank) int { return a.Width - b.Width }
	narrowest, widest := slices.MinFunc(ranks, byWidth).Width, slices.MaxFunc(ranks, byWidth).Width
	r.fact("vector width", "%d (%s)", narrowest, map[int]string{1: "plain Go", 4: "AVX2", 8: "AVX-512"}[narrowest])
	if narrowest < widest {
		r.warn("ask for nodes of one kind, with --constraint", "`sample` will use width %d, not %d, because of %s",
			narrowest, widest, some(hostsWhere(ranks, func(each rank) bool { return each.Width == narrowest })))
	}
}

func (r *Report) compareBinaries(ranks []rank) {
	others := hostsWhere(ranks, func(each rank) bool { return each.Binary != ranks[0].Binary })
	if len(others) == 0 {
		r.fact("binary", "the same on every rank")
		return
	}
	r.fact("binary", "differs between ranks")
	r.warn("start one copy, by its full path on a shared file system", "ranks on %s run another binary than rank 0", some(others))
}

func (r *Report) compareFolders(ranks []rank, dir string) {
	blind := hostsWhere(ranks, func(each rank) bool { return !each.SeesMarker })
	if len(blind) == 0 {
		r.fact("run folder", "%s is writable, and every rank sees it", dir)
		return
	}
	r.fact("run folder", "%s is writable, but not shared", dir)
	r.warn("use a shared file system, or a later job may not find the run to resume it",
		"%s cannot see what rank 0 writes in %s", some(blind), dir)
}
