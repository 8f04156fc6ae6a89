package worker

import (
	"errors"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

// A group is this rank's place in one layout.
type group struct {
	number          int
	members         []int
	size            int
	leads           bool
	tasks, verdicts *comm.Comm
	epoch           uint64 // the last that the leader began
}

func (w *Worker) group(size int) *group {
	g := w.groups[size]
	if g == nil {
		layout, rank := w.links.Layout(size), w.links.World.Rank()
		g = &group{number: layout.GroupOf[rank]}
		g.members = layout.Groups[g.number]
		g.size, g.leads = len(g.members), g.members[0] == rank
		g.tasks, g.verdicts = w.links.GroupComms(layout)
		w.groups[size] = g
	}
	return g
}

// assemble broadcasts a task down a binary tree of the members.
func (w *Worker) assemble(t *Task) {
	g := t.group
	if g.leads {
		g.epoch++
		t.epoch = g.epoch
	}
	if w.aborted == t.epochName() {
		t.cause = errPeerFailed
	}
	first := 2*g.tasks.Rank() + 1
	if first >= g.size {
		return
	}
	forPeers := t.Assignment
	if t.PeerInput != nil {
		forPeers.Input, forPeers.PeerInput = *t.PeerInput, nil
	}
	var join wire.Writer
	join.Int(int64(t.epoch))
	forPeers.Write(&join, nil)
	for _, rank := range g.members[first:min(first+2, g.size)] {
		protocol.Post(w.links.Orders, rank, protocol.Join, join) // they only read it
	}
}

func (w *Worker) onJoin(data []byte) {
	r := wire.Reader{Data: data}
	w.joined = &Task{epoch: uint64(r.Int())}
	w.joined.Read(&r)
	w.rouse()
}

// An Abort can overtake its Join, which comes from another rank, so the latest is kept.
func (w *Worker) onAbort(epoch protocol.Epoch) {
	if epoch.GroupSize != w.aborted.GroupSize || epoch.Number > w.aborted.Number {
		w.aborted = epoch
	}
	if t := w.current; t != nil && t.group.size > 1 && t.epochName() == epoch {
		t.interrupt(errPeerFailed)
	}
}

func (t *Task) epochName() protocol.Epoch {
	return protocol.Epoch{GroupSize: t.Terms.GroupSize, Number: t.epoch}
}

// abortPeers ends the other members' contexts.
func (t *Task) abortPeers() {
	links, name := t.worker.links, protocol.Marshal(t.epochName())
	for _, rank := range t.group.members {
		if rank != links.World.Rank() {
			protocol.Post(links.Orders, rank, protocol.Abort, name)
		}
	}
}

// agree leaves in the leader's r the gravest status among the members, with
// the first error of that kind. The leader goes on only when all have ended.
func (w *Worker) agree(t *Task, r *protocol.Result) {
	if r.Status == protocol.Done || r.Status == protocol.Bystander {
		t.Group().Leave(nil)
	} else {
		t.abortPeers()
		t.Group().Leave(errors.New(r.Error))
	}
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
