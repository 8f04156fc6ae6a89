// Package comm passes messages between ranks: goroutines of one process, or
// processes started by mpirun or srun.
//
// A communicator is an ordered set of ranks whose messages match no other's. A
// message has a sender, a tag and bytes. A collective is a call that every member
// makes, in the same order. An epoch is a view of a communicator that lasts for
// one task, and that a failing member can abandon without leaving its peers to hang.
//
// A transport only carries packets; matching and the collectives are written once
// above it. That gives up a network's own collectives, and gains the same bits on
// every rank and every transport, and waits that can be cancelled.
package comm

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

// Any matches every sender, or every tag, in Recv.
const Any = -1

// Message is what Recv and Listen return. The receiver owns Data.
type Message struct {
	From, Tag int
	Data      []byte
}

// Comm is one rank's handle on a communicator. Its methods are goroutine-safe,
// but it takes part in one collective at a time.
type Comm struct {
	self    *endpoint
	id      uint64
	members []int // world ranks
	rank    int
	scope   *scope
	ctx     context.Context
	queue   *queue // found on first use, under self.mu
}

// Rank is this member's number, from 0.
func (c *Comm) Rank() int { return c.rank }

// Size is the number of members.
func (c *Comm) Size() int { return len(c.members) }

// WorldRank is a member's rank in the communicator that Run made.
func (c *Comm) WorldRank(rank int) int { return c.members[rank] }

// Host is the name of a member's node.
func (c *Comm) Host(rank int) string { return c.self.hosts[c.members[rank]] }

// Transport is "in-process", or the MPI library's ABI: "Open MPI" or "MPICH".
func (c *Comm) Transport() string { return c.self.transportName }

// Library gives the MPI library's version and file. It is empty in-process.
func (c *Comm) Library() string { return c.self.library }

// Send sends data, and returns once data may be reused. It never waits for the
// receiver to call Recv. Tags are not negative. Messages from one rank to
// another, by Send or Post, arrive in order.
func (c *Comm) Send(to, tag int, data []byte) error {
	if err := c.checkDestination(to, tag); err != nil {
		return err
	}
	c.send(to, tag, data)
	return nil
}

// Post is Send without the copy or the wait: data is no longer the caller's.
func (c *Comm) Post(to, tag int, data []byte) error {
	if err := c.checkDestination(to, tag); err != nil {
		return err
	}
	c.self.post(c.members[to], c.header(tag), data)
	return nil
}

func (c *Comm) send(to, tag int, data []byte) {
	if to == c.rank {
		c.self.deliver(c.header(tag), wire.Clone(data))
		return
	}
	c.self.transport.Send(c.members[to], c.header(tag), data)
}

func (c *Comm) header(tag int) wire.Header {
	h := c.scope.header(tag, c.self.rank)
	h.Context, h.From, h.Awaited = c.id, int32(c.rank), tag < tagCollective
	return h
}

func (c *Comm) checkDestination(to, tag int) error {
	if tag < 0 {
		return fmt.Errorf("comm: tag %d is negative", tag)
	}
	return c.checkRank(to)
}

func (c *Comm) checkRank(rank int) error {
	if rank < 0 || rank >= c.Size() {
		return fmt.Errorf("comm: there is no rank %d in a group of %d", rank, c.Size())
	}
	return nil
}

// Hurry makes Listen deliver as promptly as Recv would, until relax is called.
// It is for a rank with nothing else to do: it costs a core for two milliseconds
// after the call and after each message, and almost nothing from then on.
func (c *Comm) Hurry() (relax func()) {
	c.self.transport.Hurry(true)
	return sync.OnceFunc(func() { c.self.transport.Hurry(false) })
}

// Sub returns a communicator over the given ranks of c, in that order, or nil if
// the caller is not among them. It sends nothing: each member passes the same id
// and ranks, and may be sent messages before it has done so.
func (c *Comm) Sub(id uint32, ranks []int) *Comm {
	return c.subset(derive(c.id, bySub, uint64(id)), ranks)
}

func (c *Comm) subset(id uint64, ranks []int) *Comm {
	rank := slices.Index(ranks, c.rank)
	if rank < 0 {
		return nil
	}
	members := make([]int, len(ranks))
	for i, r := range ranks {
		members[i] = c.members[r]
		id = derive(id, byMember, uint64(r))
	}
	return &Comm{self: c.self, id: id, members: members, rank: rank, scope: c.scope, ctx: c.ctx}
}

// The ways in which one communicator's id leads to another's.
const (
	bySub = iota
	bySplit
	byEpoch
	byMember
)

// derive lets members agree on a new communicator's id without a message.
func derive(parent uint64, how byte, n uint64) uint64 {
	key := [17]byte{16: how}
	binary.LittleEndian.PutUint64(key[:], parent)
	binary.LittleEndian.PutUint64(key[8:], n)
	return xxh3.Hash(key[:])
}
