// Package protocol is what the dispatcher and the workers say to each other.
//
// Messages between two ranks keep their order, and a leader runs and reports
// its tasks in the order they were leased. So a result need not name its task,
// and an answer to a recall is only a count.
package protocol

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Tags of the messages to a worker.
const (
	Lease  = iota // tasks for a leader
	Recall        // give back what has not started
	Cancel        // IDs of tasks to end
	Join          // from a leader: the task to run with it
	Abort         // from a fellow member: that task is lost
	Forget        // a shared value was released
	Stop          // end all tasks, and answer Alive
	Exit          // answer with the Account, and leave
)

// Tags of the messages to the dispatcher.
const (
	Report   = iota // results
	Blob            // a large value, ahead of its report
	Returned        // how many tasks the leader gave back
	Halt            // please stop the run
	Alive
	Accounts
	// These carry a Request.
	Progress
	Output
	Checkpoint
	Restore
	Fetch
)

// Links are one rank's connections for one run.
type Links struct {
	World   *comm.Comm
	Orders  *comm.Comm // to workers
	Reports *comm.Comm // to the dispatcher
	Replies *comm.Comm // to tasks that made a Request
	Run     uint64     // tells this run from others in the process
	// Origin is the same moment on every rank, as nearly as a barrier allows.
	// Times travel as offsets from it, since nodes' clocks disagree.
	Origin time.Time
	Layouts
}

const (
	ordersID = iota
	reportsID
	repliesID
	firstGroupID
)

// Connect is a collective. Waits for replies end when ctx does.
func Connect(ctx context.Context, ranks *comm.Comm) (*Links, error) {
	world, err := ranks.Split(0, ranks.Rank()) // no message of an earlier run can match
	if err != nil {
		return nil, err
	}
	run, err := world.Broadcast(0, binary.LittleEndian.AppendUint64(nil, rand.Uint64()))
	if err != nil {
		return nil, err
	}
	all, hosts := make([]int, world.Size()), make([]string, world.Size())
	for rank := range all {
		all[rank], hosts[rank] = rank, world.Host(rank)
	}
	if err := world.Barrier(); err != nil {
		return nil, err
	}
	return &Links{
		World:   world,
		Orders:  world.Sub(ordersID, all),
		Reports: world.Sub(reportsID, all),
		Replies: world.Sub(repliesID, all).Epoch(ctx, 1),
		Run:     binary.LittleEndian.Uint64(run),
		Origin:  time.Now(),
		Layouts: Layouts{Hosts: hosts},
	}, nil
}

// Now returns the time since Origin.
func (l *Links) Now() time.Duration { return time.Since(l.Origin) }

// GroupComms returns this rank's two communicators in a layout: one for tasks,
// and one on which the members agree how a task ended.
func (l *Links) GroupComms(layout *Layout) (tasks, verdicts *comm.Comm) {
	members := layout.Groups[layout.GroupOf[l.World.Rank()]]
	id := uint32(firstGroupID + 2*(layout.Size-PerNode))
	return l.World.Sub(id, members), l.World.Sub(id+1, members)
}

// Post sends one of the farm's own messages. Only a rank or a tag out of range
// could fail, and ours are not.
func Post(c *comm.Comm, to, tag int, data []byte) { _ = c.Post(to, tag, data) }

// Marshal encodes the body of a message that is not sent for every task.
func Marshal(v any) []byte {
	data, err := wire.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Unmarshal decodes what Marshal wrote.
func Unmarshal[T any](data []byte) (v T) {
	check(wire.Unmarshal(data, &v))
	return v
}

func check(err error) {
	if err != nil {
		panic("taskfarm: unreadable message (do all ranks run the same program?): " + err.Error())
	}
}

// Stopped is why a run ended before its work did.
type Stopped = rundir.Stopped

// AsStopped describes any cause of a stop.
func AsStopped(cause error) *Stopped {
	if s, ok := errors.AsType[*Stopped](cause); ok {
		return s
	}
	return &Stopped{Reason: cause.Error(), Cause: cause}
}

// An Account is where one rank's time went.
type Account struct {
	InTasks time.Duration
	Active  time.Duration // with a task in hand, so InTasks and the work around it
	Blocked time.Duration // the part of InTasks spent waiting for fellow members
}

// An Epoch names one task's run on one group.
type Epoch struct {
	GroupSize int
	Number    uint64
}
