package worker

import (
	"errors"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// A group is this rank's place in one layout.
type group struct {
	number          int
	members         []int
	size            int
	leads           bool
	wakesGoroutines bool // it passes tasks on to peers in this process
	reportEvery     time.Duration
	tasks, verdicts *comm.Comm
	epoch           uint64 // of the current task
	aborted         uint64 // the latest epoch that a member has failed in
}

func (w *Worker) group(size int) *group {
	g := w.groups[size]
	if g == nil {
		layout, rank := w.links.Layout(size), w.links.World.Rank()
		g = &group{number: layout.GroupOf[rank], reportEvery: schedule.ReportEvery(len(layout.Groups))}
		g.members = layout.Groups[g.number]
		g.size, g.leads = len(g.members), g.members[0] == rank
		g.tasks, g.verdicts = w.links.GroupComms(layout)
		g.wakesGoroutines = g.tasks.Library() == "" && len(g.children()) > 0
		w.groups[size] = g
	}
	return g
}

// children are the ranks just below this one in a binary tree of the members.
func (g *group) children() []int {
	first := 2*g.tasks.Rank() + 1
	return g.members[min(first, g.size):min(first+2, g.size)]
}

// assemble broadcasts a task down that tree.
func (w *Worker) assemble(t *Task, input []byte) {
	g := t.group
	if g.leads {
		g.epoch++
	}
	if g.aborted == g.epoch {
		w.cause = errPeerFailed
	}
	if len(g.children()) == 0 {
		return
	}
	var inputs, join wire.Writer
	inputs.Bytes(input)
	s := protocol.Section{Terms: t.Terms, Attempt: t.Attempt, IDs: []rundir.ID{t.ID}, Inputs: wire.Reader{Data: inputs}}
	s.Reduced = false
	join.Int(int64(g.epoch))
	s.Write(&join)
	for _, rank := range g.children() {
		protocol.Post(w.links.Orders, rank, protocol.Join, join) // they only read it
	}
}

func (w *Worker) onJoin(data []byte) {
	r := wire.Reader{Data: data}
	epoch := uint64(r.Int())
	w.joined = w.bind(protocol.ReadSection(&r))
	w.joined.group.epoch = epoch
	w.rouse()
}

// An Abort can overtake its Join, which comes from another rank, so the latest is kept.
func (w *Worker) onAbort(epoch protocol.Epoch) {
	g := w.group(epoch.GroupSize)
	g.aborted = max(g.aborted, epoch.Number)
	if t := w.current; t != nil && t.group == g && g.epoch == epoch.Number {
		w.interrupt(errPeerFailed)
	}
}

// abortPeers ends the other members' contexts. It needs worker.mu.
func (t *Task) abortPeers() {
	links, name := t.worker.links, protocol.Marshal(protocol.Epoch{GroupSize: t.GroupSize, Number: t.group.epoch})
	for _, rank := range t.group.members {
		if rank != links.World.Rank() {
			protocol.Post(links.Orders, rank, protocol.Abort, name)
		}
	}
}

// leaveGroup wakes the other members, if this one is the cause of a failure.
func (t *Task) leaveGroup(r *protocol.Result) {
	if r.Status == protocol.Done || r.Status == protocol.Bystander {
		t.Group().Leave(nil)
		return
	}
	t.worker.mu.Lock()
	t.abortPeers()
	t.worker.mu.Unlock()
	t.Group().Leave(errors.New(r.Error))
}

// agree leaves in the leader's r the gravest status among the members, with
// the first error of that kind. The leader goes on only when all have ended.
func (w *Worker) agree(t *Task, r *protocol.Result) {
	value := r.Value
	r.Value = nil
	var mine wire.Writer
	r.Write(&mine)
	verdicts, err := t.group.verdicts.Gather(0, mine)
	if err != nil {
		r.Status, r.Error = protocol.Interrupted, err.Error()
	}
	gravest := *r
	for _, data := range verdicts {
		var v protocol.Result
		v.Read(&wire.Reader{Data: data})
		if v.Status > gravest.Status || v.Status == gravest.Status && v.Started+v.Took < gravest.Started+gravest.Took {
			gravest = v
		}
	}
	r.Status, r.Rank, r.Error, r.Value = gravest.Status, gravest.Rank, gravest.Error, value
	r.Took = max(r.Took, w.links.Now()-r.Started) // the group was taken until its last member ended
}
