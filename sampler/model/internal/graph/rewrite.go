package graph

import "slices"

func mapped(ids []ID, f func(ID) ID) []ID {
	out := make([]ID, len(ids))
	for i, id := range ids {
		out[i] = f(id)
	}
	return out
}

// rewriter returns a function that applies a rule once to each node it is asked for. The rule is handed
// that function, for the node's arguments.
func (g *Graph) rewriter(rule func(id ID, rewrite func(ID) ID) ID) func(ID) ID {
	done := slices.Repeat([]ID{-1}, len(g.Nodes))
	var rewrite func(ID) ID
	rewrite = func(id ID) ID {
		if done[id] < 0 {
			done[id] = rule(id, rewrite)
		}
		return done[id]
	}
	return rewrite
}

// Extract copies what the roots need into a program of its own, and changes the roots to their IDs
// there. Where replace gives another node, that is copied instead.
func (g *Graph) Extract(roots []*ID, replace func(ID) ID) Program {
	out := Open(Program{Lengths: g.Lengths})
	done := map[ID]ID{}
	var extract func(ID) ID
	extract = func(id ID) ID {
		if _, ok := done[id]; !ok {
			if n := g.Nodes[replace(id)]; n.Op == Table {
				done[id] = out.Table(n.Axis, g.Tables[n.Ref])
			} else {
				n.Args = mapped(n.Args, extract)
				done[id] = out.Intern(n)
			}
		}
		return done[id]
	}
	for _, root := range roots {
		*root = extract(*root)
	}
	return out.Program
}
