package taskfarm

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
)

// PerNode is the group size that makes one group of each node's ranks.
const PerNode = protocol.PerNode

// maxRanks bounds in-process ranks, far above any machine's cores.
const maxRanks = 1 << 16

// Config sets up a run. The zero value uses every core, or every rank under a
// launcher, in groups of one, and keeps no run folder.
type Config struct {
	// GroupSize is the ranks to a group, or PerNode. A remainder forms a smaller group.
	GroupSize int
	// Ranks is how many to start when there is no launcher.
	Ranks int
	// Comm, if set, is the ranks to use. Each of them must call Run.
	Comm *comm.Comm

	// Dir is the run folder. If it is empty and $TASKFARM_OUT is not, as under
	// "taskfarm submit", that folder is used and resumed.
	Dir string
	// Resume continues the run in Dir, or starts one. Without it, a folder that
	// holds a run is refused.
	Resume bool
	// RetryFailed runs again the tasks that earlier launches recorded as failed
	// or cancelled.
	RetryFailed bool
	// AcceptChanges resumes although something that results depend on has changed.
	AcceptChanges bool

	// StopAt is when to stop, leaving the rest pending. The default is
	// $TASKFARM_STOP_AT, in Unix seconds.
	StopAt time.Time
	// Grace is how long a task has to return after a stop or its timeout,
	// before it is left behind. The default is 10 seconds.
	Grace time.Duration
	// StartTimeout bounds the set-up of a Local. The default is 10 minutes.
	StartTimeout time.Duration

	// NoStealing keeps every task on the group it was dealt to. It is for
	// measuring what stealing gains.
	NoStealing bool
	// Quiet leaves out the closing account of dead time.
	Quiet bool
}

func (c Config) withDefaults() (Config, error) {
	c.GroupSize = cmp.Or(c.GroupSize, 1)
	c.Grace = cmp.Or(c.Grace, 10*time.Second)
	c.StartTimeout = cmp.Or(c.StartTimeout, 10*time.Minute)
	if dir := os.Getenv("TASKFARM_OUT"); c.Dir == "" && dir != "" {
		c.Dir, c.Resume = dir, true
	}
	if text := os.Getenv("TASKFARM_STOP_AT"); c.StopAt.IsZero() && text != "" {
		seconds, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return c, fmt.Errorf("TASKFARM_STOP_AT is %q, which is not a time in Unix seconds", text)
		}
		c.StopAt = time.Unix(seconds, 0)
	}
	if c.Ranks < 0 || c.Ranks > maxRanks {
		return c, fmt.Errorf("cannot start %d ranks: the limit in one process is %d", c.Ranks, maxRanks)
	}
	return c, checkGroupSize(c.GroupSize)
}

// Layout returns the groups that a farm would form of ranks on these hosts. Each
// is a list of ranks, the leader first.
func Layout(hosts []string, groupSize int) ([][]int, error) {
	groupSize = cmp.Or(groupSize, 1)
	if err := checkGroupSize(groupSize); err != nil {
		return nil, err
	}
	return (&protocol.Layouts{Hosts: hosts}).Layout(groupSize).Groups, nil
}

func checkGroupSize(size int) error {
	if size < 1 && size != PerNode {
		return fmt.Errorf("a group size of %d is neither positive nor PerNode", size)
	}
	return nil
}
