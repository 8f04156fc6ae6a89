package comm

import (
	"context"
	"fmt"
	"time"

	"github.com/taskfarm-hpc/farm/comm/internal/pace"
)

// askAfter is how long a wait lasts before it asks whether the sender has left.
const askAfter = 200 * time.Millisecond

// Recv returns the oldest message from that rank with that tag; either may be
// Any. It spins, then yields, then sleeps, so a short wait is quick and a long
// one is cheap. It fails if whoever could send the message has finished.
func (c *Comm) Recv(from, tag int) (Message, error) {
	if tag < Any {
		return Message{}, fmt.Errorf("comm: tag %d is negative", tag)
	}
	if from != Any {
		if err := c.checkRank(from); err != nil {
			return Message{}, err
		}
	}
	return c.receive(from, tag)
}

func (c *Comm) receive(from, tag int) (Message, error) {
	seen := c.self.changes.Load()
	if m, ok, err := c.look(from, tag); ok || err != nil {
		return m, err
	}
	began := pace.Now()
	for waited := time.Duration(0); pace.Spin(waited); waited = pace.Now() - began {
		c.self.transport.Poll()
		if changes := c.self.changes.Load(); changes != seen {
			seen = changes
			if m, ok, err := c.look(from, tag); ok || err != nil {
				c.scope.blocked.Add(int64(pace.Now() - began))
				return m, err
			}
		}
	}
	m, err := c.receiveAsleep(from, tag)
	c.scope.blocked.Add(int64(pace.Now() - began))
	return m, err
}

// Blocked is the time this rank has spent waiting for messages in c's epoch, in
// Recv and in collectives.
func (c *Comm) Blocked() time.Duration { return time.Duration(c.scope.blocked.Load()) }

func (c *Comm) look(from, tag int) (Message, bool, error) {
	c.self.mu.Lock()
	defer c.self.mu.Unlock()
	return c.match(from, tag)
}

func (c *Comm) receiveAsleep(from, tag int) (Message, error) {
	e := c.self
	e.transport.Await(true)
	defer e.transport.Await(false)
	patience := time.NewTimer(askAfter)
	defer patience.Stop()
	for {
		e.mu.Lock()
		m, ok, err := c.match(from, tag)
		if e.changed == nil {
			e.changed = make(chan struct{})
		}
		changed := e.changed
		e.mu.Unlock()
		if ok || err != nil {
			return m, err
		}
		select {
		case <-changed:
		case <-c.ctx.Done():
		case <-patience.C:
			c.askIfLeft(from)
		}
	}
}

// match takes a message, or says why none will come. The caller holds c.self.mu.
func (c *Comm) match(from, tag int) (m Message, ok bool, err error) {
	if c.ctx.Err() != nil {
		return m, false, context.Cause(c.ctx)
	}
	if err := c.scope.failure(); err != nil {
		return m, false, err
	}
	if m, ok = c.inbox().take(from, tag); ok {
		return m, true, nil
	}
	return m, false, c.deserted(from)
}

// Listen returns a channel of every message sent to this rank on c, which Recv
// then no longer sees; collectives work as before. However slowly the channel is
// read, no sender waits. It is closed when ctx ends. A communicator has one
// listener at a time: a new one takes over.
//
// Listening takes next to no processor time, so it can go on beside a running
// task. Under MPI the price is a delay of up to a millisecond, or five after a
// long silence; see Hurry.
func (c *Comm) Listen(ctx context.Context) <-chan Message {
	l := &listener{out: make(chan Message, 256), overflowed: make(chan struct{}, 1)}
	c.self.mu.Lock()
	q := c.inbox()
	q.listener = l
	for m, ok := q.messages.take(Any, Any); ok; m, ok = q.messages.take(Any, Any) {
		l.add(m)
	}
	c.self.mu.Unlock()
	go l.serve(ctx, c.self, q)
	return l.out
}

// listener is an unbounded channel. Messages go straight into out while they fit.
type listener struct {
	out        chan Message
	overflow   fifo
	overflowed chan struct{}
}

func (l *listener) add(m Message) {
	if l.overflow.len() == 0 && len(l.out) < cap(l.out) {
		l.out <- m
		return
	}
	l.overflow.push(m)
	select {
	case l.overflowed <- struct{}{}:
	default:
	}
}

func (l *listener) serve(ctx context.Context, e *endpoint, q *queue) {
	defer close(l.out)
	for ctx.Err() == nil {
		var out chan<- Message
		var next Message
		e.mu.Lock()
		if l.overflow.len() > 0 {
			out, next = l.out, l.overflow.items[l.overflow.head]
		}
		e.mu.Unlock()
		select {
		case out <- next:
			e.mu.Lock()
			l.overflow.take(Any, Any) // only now, so that add cannot overtake it
			e.mu.Unlock()
		case <-l.overflowed:
		case <-ctx.Done():
		}
	}
	e.mu.Lock()
	if q.listener == l {
		q.listener, q.messages = nil, l.overflow
	}
	e.unlockAndWake()
}
