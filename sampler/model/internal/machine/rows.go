package machine

import (
	"slices"

	"github.com/taskfarm-hpc/farm/sampler/model/internal/graph"
	"github.com/taskfarm-hpc/farm/sampler/model/internal/vector"
)

const none graph.ID = -1

// A loop compiles the passes over a block. Each sum is taken as soon as its terms exist, and each buffer
// is used again as soon as it is free, so that few are in the cache at a time.
type loop struct {
	*compiler
	sumsAfter map[graph.ID][]graph.ID // by the last value that they need
	dotsAfter map[graph.ID][]graph.ID // likewise, those that can share a pass: the plain sum, then dot products
	pending   []int                   // each value's uses that are still to come
	free      [][]float64
}

func (c *compiler) emitRows() {
	l := loop{compiler: c, sumsAfter: map[graph.ID][]graph.ID{}, dotsAfter: map[graph.ID][]graph.ID{}, pending: make([]int, len(c.g.Nodes))}
	var values []graph.ID
	for _, id := range c.order {
		if c.stages[id] != during {
			continue
		}
		last := none
		for _, arg := range c.g.Nodes[id].Args {
			if l.pending[arg]++; l.isTemporary(arg) {
				last = max(last, arg)
			}
		}
		switch op := c.g.Nodes[id].Op; {
		case op == graph.Sum && last != none:
			l.dotsAfter[last] = slices.Insert(l.dotsAfter[last], 0, id)
		case op == graph.Dot && last != none:
			l.dotsAfter[last] = append(l.dotsAfter[last], id)
		case c.g.SumsRows(id):
			l.sumsAfter[last] = append(l.sumsAfter[last], id)
		case l.isTemporary(id):
			values = append(values, id)
		}
	}
	for _, id := range l.sumsAfter[none] {
		l.add(l.kernel(&l.g.Nodes[id]), c.arguments(id))
	}
	for i, id := range values {
		if c.vectors[id] == nil {
			l.emitValue(id, values[i:])
		}
		l.emitSums(id)
	}
}

func (l *loop) isTemporary(id graph.ID) bool {
	n := l.g.Nodes[id]
	return l.stages[id] == during && n.Axis == graph.Rows && len(n.Args) > 0
}

// emitValue computes a value, and with a sine or cosine also the other if that comes later.
func (l *loop) emitValue(id graph.ID, later []graph.ID) {
	n := &l.g.Nodes[id]
	l.place(id)
	args := l.arguments(id)
	if n.Op == graph.Sin || n.Op == graph.Cos {
		if i := slices.IndexFunc(later, func(other graph.ID) bool {
			return l.g.Nodes[other].Op == graph.Sin+graph.Cos-n.Op && slices.Equal(l.g.Nodes[other].Args, n.Args)
		}); i >= 0 {
			l.place(later[i])
			if args.Dst, args.Y = l.vectors[id], l.vectors[later[i]]; n.Op == graph.Cos {
				args.Dst, args.Y = args.Y, args.Dst
			}
		}
	}
	if n.Op == graph.Mul && l.takeDots(id, args) {
		l.add(l.kernels.MulDots, args)
		return
	}
	l.add(l.kernel(n), args)
}

// place gives a value a buffer, which may be that of an argument.
func (l *loop) place(id graph.ID) {
	l.release(id)
	if len(l.free) == 0 {
		l.free = append(l.free, aligned(vector.Room(Block)))
	}
	l.vectors[id], l.free = l.free[len(l.free)-1], l.free[:len(l.free)-1]
}

func (l *loop) release(user graph.ID) {
	for _, arg := range l.g.Nodes[user].Args {
		if l.pending[arg]--; l.pending[arg] == 0 && l.isTemporary(arg) {
			l.free = append(l.free, l.vectors[arg])
		}
	}
}

func (l *loop) emitSums(value graph.ID) {
	for {
		args := &vector.Args{X: l.vectors[value]}
		if !l.takeDots(value, args) {
			break
		}
		l.add(l.kernels.Dots, args)
	}
	for _, id := range l.sumsAfter[value] {
		l.add(l.kernel(&l.g.Nodes[id]), l.arguments(id))
		l.release(id)
	}
}

// takeDots moves into one pass as many of a value's plain sums and dot products as fit, if it has any.
func (l *loop) takeDots(value graph.ID, args *vector.Args) bool {
	waiting, room := l.dotsAfter[value], vector.MaxDots
	if len(waiting) == 0 {
		return false
	}
	if l.g.Nodes[waiting[0]].Op == graph.Sum {
		room++
	}
	taken := waiting[:min(room, len(waiting))]
	l.dotsAfter[value] = waiting[len(taken):]
	l.addDots(args, value, taken)
	for _, id := range taken {
		l.release(id)
	}
	return true
}

func (l *loop) add(kernel vector.Kernel, args *vector.Args) {
	// Each call fetches one column, but for the first, which is busy with its own loads, and those
	// that go by an index, which cannot.
	indexed := args.Index != nil || len(l.indexes) > 0 && l.indexes[len(l.indexes)-1].args == args
	if len(l.rows) > 0 && !indexed && len(l.fetchers) < l.Columns {
		l.fetchers = append(l.fetchers, args)
	}
	l.rows = append(l.rows, call{kernel, args})
}
