package comm

import (
	"sync"
	"sync/atomic"

	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

// Tags below Any are the package's own.
const (
	tagAbort = Any - 1 - iota // the sender failed; the data says why
	tagAsk                    // tell me when you have left
	tagLeft                   // the answer; the data is the sender's error, if any

	tagCollective // in a receive: any of those below
	tagBarrier
	tagBroadcast
	tagGather
	tagAllreduce
)

// endpoint is one rank's mailbox and its way out.
type endpoint struct {
	rank                   int
	hosts                  []string
	transport              wire.Transport
	transportName, library string

	mu       sync.Mutex
	changes  atomic.Uint64 // spinning waiters watch this
	changed  chan struct{} // sleeping waiters make this, and a change closes it
	world    *scope        // everything outside epochs
	families map[uint64]*family
}

func newEndpoint() *endpoint {
	return &endpoint{world: new(scope), families: map[uint64]*family{}}
}

func (e *endpoint) post(to int, h wire.Header, data []byte) {
	if to == e.rank {
		e.deliver(h, data)
		return
	}
	e.transport.Post(to, h, data)
}

func (e *endpoint) deliver(h wire.Header, data []byte) {
	e.mu.Lock()
	s := e.scopeOf(h.Family, h.Epoch)
	switch h.Tag {
	case tagAsk:
		e.answerWhenLeft(s, int(h.Source))
	case tagLeft:
		s.noteLeft(int(h.Source), string(data))
	case tagAbort:
		s.noteAbort(int(h.From), string(data))
	default:
		s.queueOf(h.Context).add(Message{From: int(h.From), Tag: int(h.Tag), Data: data})
	}
	e.unlockAndWake()
}

func (e *endpoint) unlockAndWake() {
	if e.changed != nil {
		close(e.changed)
		e.changed = nil
	}
	e.mu.Unlock()
	e.changes.Add(1) // last, so that a spinning waiter finds the lock free
}

// queue holds one communicator's messages until they are asked for.
type queue struct {
	messages, collectives fifo
	listener              *listener
	splits                uint64
}

func (q *queue) add(m Message) {
	switch {
	case m.Tag < 0:
		q.collectives.push(m)
	case q.listener != nil:
		q.listener.add(m)
	default:
		q.messages.push(m)
	}
}

func (q *queue) take(from, tag int) (Message, bool) {
	if tag == tagCollective {
		return q.collectives.take(from, Any)
	}
	return q.messages.take(from, tag)
}

// fifo is a list of messages in order of arrival.
type fifo struct {
	items []Message
	head  int
}

func (f *fifo) len() int { return len(f.items) - f.head }

func (f *fifo) push(m Message) {
	if f.head > 0 && f.head >= f.len() {
		n := copy(f.items, f.items[f.head:])
		clear(f.items[n:])
		f.items, f.head = f.items[:n], 0
	}
	f.items = append(f.items, m)
}

func (f *fifo) take(from, tag int) (Message, bool) {
	waiting := f.items[f.head:]
	for i, m := range waiting {
		if (from == Any || from == m.From) && (tag == Any || tag == m.Tag) {
			copy(waiting[1:], waiting[:i])
			waiting[0] = Message{}
			f.head++
			return m, true
		}
	}
	return Message{}, false
}

// inbox is c's queue. The caller holds c.self.mu.
func (c *Comm) inbox() *queue {
	if c.queue == nil {
		c.queue = c.scope.queueOf(c.id)
	}
	return c.queue
}
