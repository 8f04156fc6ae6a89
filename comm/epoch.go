package comm

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

// Aborted is the error of a wait that another rank's failure has ended.
type Aborted struct {
	Rank    int
	Message string
}

func (a *Aborted) Error() string { return fmt.Sprintf("rank %d failed: %s", a.Rank, a.Message) }

var errLeft = errors.New("comm: this rank has already left the group")

// Epoch returns a view of c for one task, whose messages match only those of the
// same epoch. Numbers must rise: starting an epoch leaves the earlier ones and
// drops their messages, now and when they arrive. The view's waits end with ctx,
// and communicators made from it belong to the same epoch.
func (c *Comm) Epoch(ctx context.Context, n uint64) *Comm {
	e := c.self
	view := &Comm{self: e, id: derive(c.id, byEpoch, n), members: c.members, rank: c.rank, ctx: ctx}
	e.mu.Lock()
	view.scope = e.scopeOf(c.id, n)
	view.scope.view = view
	f := e.families[c.id]
	f.current = max(f.current, n)
	kept := f.scopes[:0]
	for _, s := range f.scopes {
		if s.epoch >= n {
			kept = append(kept, s)
		} else {
			e.leave(s, "")
		}
	}
	clear(f.scopes[len(kept):])
	f.scopes = kept
	e.unlockAndWake()
	return view
}

// Leave ends this member's part in an epoch, and does nothing outside one. With
// an error, its peers' waits in the epoch fail with *Aborted, now and later. With
// nil it sends nothing, but a peer that goes on waiting for this member gets an
// error after a moment.
func (c *Comm) Leave(err error) {
	e := c.self
	e.mu.Lock()
	view, first := c.scope.view, !c.scope.left
	e.mu.Unlock()
	if view == nil || !first {
		return
	}
	if err != nil {
		h := view.header(tagAbort)
		if aborted, ok := errors.AsType[*Aborted](err); ok {
			// Pass on the first failure, in case this news outruns the original.
			h.From, err = int32(aborted.Rank), errors.New(aborted.Message)
		}
		for _, member := range view.members {
			e.post(member, h, []byte(err.Error()))
		}
	}
	e.mu.Lock()
	e.leave(c.scope, "")
	e.unlockAndWake()
}

// family is the epochs of one communicator: the current one, and any later ones
// that a quicker peer has already sent to.
type family struct {
	current uint64
	scopes  []*scope
}

// scope is what this rank knows of one epoch, or of everything outside epochs.
// The endpoint's lock guards it.
type scope struct {
	family, epoch uint64
	view          *Comm // as Epoch returned it
	queues        map[uint64]*queue
	aborted       *Aborted
	blocked       atomic.Int64 // nanoseconds

	left   bool           // this rank has
	reason string         // its error, when that has not been sent as an abort
	askers []int          // world ranks to tell when it does
	asked  map[int]bool   // world ranks that will tell this one
	gone   map[int]string // world ranks that have, with their reasons
}

// scopeOf finds a scope. That of a past epoch is made afresh and not kept, so
// what is put in it is dropped.
func (e *endpoint) scopeOf(id, epoch uint64) *scope {
	if id == 0 {
		return e.world
	}
	f := e.families[id]
	if f == nil {
		f = new(family)
		e.families[id] = f
	}
	for _, s := range f.scopes {
		if s.epoch == epoch {
			return s
		}
	}
	s := &scope{family: id, epoch: epoch, left: epoch < f.current}
	if e.world.left && id != runsOwn {
		s.left, s.reason = true, e.world.reason
	}
	if !s.left {
		f.scopes = append(f.scopes, s)
	}
	return s
}

func (s *scope) header(tag, source int) wire.Header {
	return wire.Header{Family: s.family, Epoch: s.epoch, Tag: int64(tag), Source: int32(source)}
}

func (s *scope) queueOf(id uint64) *queue {
	q := s.queues[id]
	if q == nil {
		q = new(queue)
		put(&s.queues, id, q)
	}
	return q
}

func (s *scope) noteLeft(source int, reason string) { put(&s.gone, source, reason) }

func (s *scope) noteAbort(rank int, message string) {
	if s.aborted == nil {
		s.aborted = &Aborted{Rank: rank, Message: message}
	}
}

// put makes the map on first use: most epochs need none of theirs.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (s *scope) failure() error {
	switch {
	case s.aborted != nil:
		return s.aborted
	case s.left:
		return errLeft
	}
	return nil
}

func (e *endpoint) leave(s *scope, reason string) {
	s.left, s.reason = true, reason
	for _, asker := range s.askers {
		e.answerWhenLeft(s, asker)
	}
	s.askers = nil
}

// leaveAll is for a rank whose work is over.
func (e *endpoint) leaveAll(reason string) {
	e.leave(e.world, reason)
	for id, f := range e.families {
		for _, s := range f.scopes {
			if id != runsOwn && !s.left {
				e.leave(s, reason)
			}
		}
	}
}

func (e *endpoint) answerWhenLeft(s *scope, asker int) {
	if !s.left {
		s.askers = append(s.askers, asker)
		return
	}
	// The answer follows all that this rank sent in the scope, so the asker misses
	// nothing. It needs a goroutine because the mailbox and the transport are locked.
	go e.post(asker, s.header(tagLeft, e.rank), []byte(s.reason))
}

// senders lists the world ranks that a receive from `from` waits on.
func (c *Comm) senders(from int) []int {
	if from == Any {
		return c.members
	}
	return c.members[from : from+1]
}

func (c *Comm) askIfLeft(from int) {
	e := c.self
	for _, sender := range c.senders(from) {
		e.mu.Lock()
		ask := sender != e.rank && !c.scope.asked[sender]
		put(&c.scope.asked, sender, true)
		e.mu.Unlock()
		if ask {
			e.post(sender, c.header(tagAsk), nil)
		}
	}
}

// deserted returns an error if every other rank that could send has left.
func (c *Comm) deserted(from int) error {
	if len(c.scope.gone) == 0 || from == c.rank || c.Size() == 1 {
		return nil
	}
	for _, sender := range c.senders(from) {
		if _, gone := c.scope.gone[sender]; !gone && sender != c.self.rank {
			return nil
		}
	}
	if from == Any {
		return fmt.Errorf("comm: rank %d waits for a message, but every other rank has finished", c.rank)
	}
	if reason := c.scope.gone[c.members[from]]; reason != "" {
		return &Aborted{Rank: from, Message: reason}
	}
	return fmt.Errorf("comm: rank %d waits for rank %d, which has finished: every member must make the same collective calls", c.rank, from)
}
