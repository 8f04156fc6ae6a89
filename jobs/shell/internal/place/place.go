// Package place shares out each node's cores and GPUs.
//
// Every rank makes an offer of what it can see. From all the offers, the first rank works out the
// seats: one for each group on each of its nodes. Seats are fixed for the whole run, so tasks need no
// locks; where a node has more groups than seats, the groups left over do not work.
package place

import (
	"cmp"
	"fmt"
	"slices"
)

// An Offer is what one rank can see.
type Offer struct {
	Host string
	Own  []int // the cores it is bound to
	Free []int // those that its launcher may use; never fewer than Own
	Keep bool  // the user chose Own, so its tasks stay there
	GPUs []string
	// PrivateGPUs is set when SLURM gave the rank GPUs of its own, which may be numbered like another rank's.
	PrivateGPUs bool
}

// Needs is what one task must have to itself on each of its nodes. Zero asks for nothing.
type Needs struct{ CPUs, GPUs int }

// A Seat is where one rank's tasks run.
type Seat struct {
	CPUs    []int
	Threads int // for OMP_NUM_THREADS; 0 if the cores are shared
	GPUs    []string
}

type node struct {
	name  string
	cores []int
	ranks int
	cpus  map[int]bool // taken
	gpus  map[string]bool
}

// Assign returns a seat for each rank, or nil for a rank that cannot have one.
// The members of a group that share a node share a seat.
func Assign(offers []Offer, groups [][]int, needs Needs) ([]*Seat, error) {
	nodes := map[string]*node{}
	for _, o := range offers {
		n := cmp.Or(nodes[o.Host], &node{name: o.Host, cpus: map[int]bool{}, gpus: map[string]bool{}})
		n.cores, n.ranks = union(n.cores, o.Free), n.ranks+1
		nodes[o.Host] = n
	}
	seats := make([]*Seat, len(offers))
	for i, group := range groups {
		byHost := map[string][]Offer{}
		for _, rank := range group {
			byHost[offers[rank].Host] = append(byHost[offers[rank].Host], offers[rank])
		}
		taken := map[string]*Seat{}
		var err error
		for _, rank := range group {
			if host := offers[rank].Host; taken[host] == nil && err == nil {
				taken[host], err = nodes[host].seat(byHost[host], needs, len(group) > 1)
			}
		}
		if err != nil && i == 0 {
			return nil, err
		}
		for _, rank := range group {
			if err == nil {
				seats[rank] = taken[offers[rank].Host]
			}
		}
	}
	return seats, nil
}

func (n *node) seat(members []Offer, needs Needs, grouped bool) (*Seat, error) {
	var own []int
	var gpus []string
	for _, m := range members {
		own = union(own, m.Own)
		gpus = append(gpus, m.GPUs...)
	}
	s, taken := &Seat{CPUs: n.cores}, n.gpus
	if members[0].PrivateGPUs {
		taken = map[string]bool{}
	}
	if s.GPUs = take(gpus, needs.GPUs, taken); len(s.GPUs) < needs.GPUs {
		return nil, fmt.Errorf("--gpus-per-task %d: %s has %d for us (see CUDA_VISIBLE_DEVICES, or ask SLURM for --gpus)", needs.GPUs, n.name, len(s.GPUs))
	}
	s.Threads = needs.CPUs
	if s.Threads == 0 && grouped {
		s.Threads = len(n.cores) * len(members) / n.ranks
	}
	switch {
	case s.Threads > 0:
		if s.CPUs = take(slices.Concat(own, n.cores), s.Threads, n.cpus); len(s.CPUs) < s.Threads {
			return nil, fmt.Errorf("--cpus-per-task %d: %s has %d for us", needs.CPUs, n.name, len(s.CPUs))
		}
	case grouped: // more ranks than cores
		s.Threads = 1
	case members[0].Keep:
		s.CPUs = own
	}
	return s, nil
}

// take marks and returns the first n candidates that are not yet taken, or as many as there are.
func take[T comparable](candidates []T, n int, taken map[T]bool) (got []T) {
	for _, c := range candidates {
		if len(got) < n && !taken[c] {
			got, taken[c] = append(got, c), true
		}
	}
	return got
}

func union(a, b []int) []int {
	if slices.Equal(a, b) {
		return a
	}
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
