// Package local is the in-process transport, whose ranks are goroutines.
//
// A sender normally puts its packet straight into the receiver's mailbox. That
// drags the mailbox from one core's cache to the other's and back, which is most
// of the cost of a small collective; so an awaited packet is left on the
// receiver's doorstep instead, for it to take in when it polls.
package local

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

// Transport is one rank's.
type Transport struct {
	world []*Transport
	_     cpu.CacheLinePad

	doorstep atomic.Pointer[packet] // newest first
	sleepers atomic.Int32           // waits that have stopped polling
	_        cpu.CacheLinePad

	mu      sync.Mutex // keeps deliveries in order
	deliver wire.Deliver
	_       cpu.CacheLinePad
}

type packet struct {
	older  *packet
	header wire.Header
	data   []byte
}

// Connect returns a transport for each mailbox.
func Connect(mailboxes []wire.Deliver) []*Transport {
	world := make([]*Transport, len(mailboxes))
	for rank, deliver := range mailboxes {
		world[rank] = &Transport{world: world, deliver: deliver}
	}
	return world
}

func (t *Transport) Send(to int, h wire.Header, data []byte) { t.Post(to, h, wire.Clone(data)) }

func (t *Transport) Post(to int, h wire.Header, data []byte) {
	receiver := t.world[to]
	if !h.Awaited {
		receiver.mu.Lock()
		receiver.takeIn()
		receiver.deliver(h, data)
		receiver.mu.Unlock()
		return
	}
	p := &packet{header: h, data: data}
	for !receiver.doorstep.CompareAndSwap(p.older, p) {
		p.older = receiver.doorstep.Load()
	}
	if receiver.sleepers.Load() > 0 {
		receiver.Poll()
	}
}

func (t *Transport) Poll() {
	if t.doorstep.Load() != nil {
		t.mu.Lock()
		t.takeIn()
		t.mu.Unlock()
	}
}

func (t *Transport) takeIn() { t.deliverOldestFirst(t.doorstep.Swap(nil)) }

func (t *Transport) deliverOldestFirst(p *packet) {
	if p != nil {
		t.deliverOldestFirst(p.older)
		t.deliver(p.header, p.data)
	}
}

// Hurry has nothing to do: a listener gets its packets as they are sent.
func (t *Transport) Hurry(bool) {}

func (t *Transport) Await(begin bool) {
	if !begin {
		t.sleepers.Add(-1)
		return
	}
	t.sleepers.Add(1)
	t.Poll()
}
