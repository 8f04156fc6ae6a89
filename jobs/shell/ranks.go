package shell

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/place"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// inProcessRanks is how many ranks to start when no launcher has.
func (j *Job) inProcessRanks(cfg taskfarm.Config) int {
	group := max(cfg.GroupSize, 1)
	ranks := cmp.Or(cfg.Ranks, group*max(comm.Cores()/cmp.Or(j.CPUs, group), 1))
	// Running out of descriptors must not fail tasks. A rank needs a socket, a log, and one to spare.
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < 1<<20 {
		ranks = min(ranks, max((int(limit.Cur)-24)/3, group))
	}
	return ranks
}

// takeSeat is a collective. It returns this rank's worker and the ranks that work, or nil for one that does not.
func (j *Job) takeSeat(world *comm.Comm, groupSize int) (*worker, *comm.Comm, error) {
	offer, err := json.Marshal(place.Survey(world.Host(world.Rank())))
	if err != nil {
		return nil, nil, err
	}
	offers, err := world.Gather(0, offer)
	if err != nil {
		return nil, nil, err
	}
	var plan []byte
	if world.Rank() == 0 {
		if plan, err = j.planSeats(offers, groupSize); err != nil {
			return nil, nil, err
		}
	}
	if plan, err = world.Broadcast(0, plan); err != nil {
		return nil, nil, err
	}
	var seats []json.RawMessage
	w := &worker{job: j}
	if err := json.Unmarshal(plan, &seats); err != nil {
		return nil, nil, err
	}
	if err := json.Unmarshal(seats[world.Rank()], &w.seat); err != nil {
		return nil, nil, err
	}
	if w.environ, err = usersEnviron(world); err != nil {
		return nil, nil, err
	}
	if w.seat == nil {
		_, err := world.Split(-1, 0)
		return nil, nil, err
	}
	working, err := world.Split(0, 0)
	return w, working, err
}

func (j *Job) planSeats(encoded [][]byte, groupSize int) ([]byte, error) {
	offers, hosts := make([]place.Offer, len(encoded)), make([]string, len(encoded))
	for rank := range offers {
		if err := json.Unmarshal(encoded[rank], &offers[rank]); err != nil {
			return nil, err
		}
		hosts[rank] = offers[rank].Host
	}
	groups, err := taskfarm.Layout(hosts, groupSize)
	if err != nil {
		return nil, err
	}
	seats, err := place.Assign(offers, groups, place.Needs{CPUs: j.CPUs, GPUs: j.GPUs})
	if err != nil {
		return nil, err
	}
	return json.Marshal(seats)
}

// usersEnviron is a collective that gives every rank the environment in which the run was started.
func usersEnviron(world *comm.Comm) ([]string, error) {
	own := comm.ChildEnv(os.Environ())
	first, err := world.Broadcast(0, []byte(strings.Join(own, "\x00")))
	if err != nil || world.Host(world.Rank()) == world.Host(0) {
		return own, err
	}
	return place.Environ(own, strings.Split(string(first), "\x00")), nil
}

func hostsOf(group *comm.Comm) []string {
	hosts := make([]string, group.Size())
	for rank := range hosts {
		hosts[rank] = group.Host(rank)
	}
	return hosts
}

func countNodes(group *comm.Comm) int {
	return len(slices.Compact(slices.Sorted(slices.Values(hostsOf(group)))))
}
