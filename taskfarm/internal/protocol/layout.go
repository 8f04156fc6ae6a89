package protocol

import (
	"cmp"
	"slices"
	"sync"
)

// PerNode is the group size that makes one group of each node.
const PerNode = -1

// A Layout divides the ranks into groups. A group's first rank leads it.
type Layout struct {
	Size    int
	Groups  [][]int
	GroupOf []int // by rank
}

// Layouts follow from the hosts alone, so every rank works out the same groups
// and regrouping takes no messages.
type Layouts struct {
	Hosts []string // by rank
	known sync.Map
}

// Layout returns the groups of a size. The last one takes the remainder.
func (l *Layouts) Layout(size int) *Layout {
	size = min(size, len(l.Hosts))
	layout, ok := l.known.Load(size)
	if !ok {
		layout, _ = l.known.LoadOrStore(size, divide(l.Hosts, size))
	}
	return layout.(*Layout)
}

func divide(hosts []string, size int) *Layout {
	// A launcher may deal ranks across nodes; neighbours make the better group.
	var nodes [][]int
	numbers := map[string]int{}
	for rank, host := range hosts {
		if numbers[host] = cmp.Or(numbers[host], len(nodes)+1); numbers[host] > len(nodes) {
			nodes = append(nodes, nil)
		}
		nodes[numbers[host]-1] = append(nodes[numbers[host]-1], rank)
	}
	layout := &Layout{Size: size, Groups: nodes, GroupOf: make([]int, len(hosts))}
	if size != PerNode {
		layout.Groups = slices.Collect(slices.Chunk(slices.Concat(nodes...), size))
	}
	for group, members := range layout.Groups {
		for _, rank := range members {
			layout.GroupOf[rank] = group
		}
	}
	return layout
}
