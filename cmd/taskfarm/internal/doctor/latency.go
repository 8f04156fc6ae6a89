package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
)

// measureLatency times round trips from rank 0 to a rank on its own node and to
// one on another.
func (r *Report) measureLatency(world *comm.Comm) error {
	near, far := 0, 0
	for peer := world.Size() - 1; peer > 0; peer-- {
		if world.Host(peer) == world.Host(0) {
			near = peer
		} else {
			far = peer
		}
	}
	var results []string
	for _, peer := range []int{near, far} {
		if peer == 0 || world.Rank() != 0 && world.Rank() != peer {
			continue
		}
		trip, err := roundTrip(world.Sub(0, []int{0, peer}))
		if err != nil {
			return err
		}
		results = append(results, fmt.Sprintf("%.1f µs to rank %d on %s", float64(trip)/float64(time.Microsecond), peer, world.Host(peer)))
		if world.Rank() == 0 && trip > 200*time.Microsecond {
			r.warn("check that the nodes are not overloaded and that MPI uses the fast network, or keep --group-size 1",
				"messages to rank %d are slow, which will hold back groups that include it", peer)
		}
	}
	if world.Rank() == 0 && len(results) > 0 {
		r.fact("round trip", "%s", some(results))
	}
	return nil
}

// roundTrip returns the median on the pair's first rank.
func roundTrip(pair *comm.Comm) (time.Duration, error) {
	const ping, last = 0, 1
	for pair.Rank() == 1 {
		m, err := pair.Recv(0, comm.Any)
		if err != nil || m.Tag == last {
			return 0, err
		}
		if err := pair.Send(0, ping, nil); err != nil {
			return 0, err
		}
	}
	var trips []time.Duration
	for began := time.Now(); len(trips) < 5 || len(trips) < 2000 && time.Since(began) < time.Second/2; {
		sent := time.Now()
		if err := pair.Send(1, ping, nil); err != nil {
			return 0, err
		}
		if _, err := pair.Recv(1, ping); err != nil {
			return 0, err
		}
		trips = append(trips, time.Since(sent))
	}
	slices.Sort(trips)
	return trips[len(trips)/2], pair.Send(1, last, nil)
}
