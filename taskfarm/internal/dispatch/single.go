package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// singles are the submissions of one task that have had no answer yet. Those
// left when the run is over get its cause.
type singles struct {
	mu       sync.Mutex
	watches  map[<-chan struct{}]*watch // by their context's Done
	unwanted []*Submission              // to be withdrawn
	over     bool
}

// A watch serves all that wait on one context. One for each would start as many
// goroutines when it ends.
type watch struct {
	waiting map[*Submission]struct{}
	stop    func() bool
}

// Single adds a bundle of one task that is a submission by itself. It calls done
// once: when the task has ended, or with the reason why it will not. done must
// not block.
func (d *Dispatcher) Single(ctx context.Context, b *Bundle, done func(*Ended, error)) {
	s := b.Submission
	s.single = true
	s.deliver = func(ended []Ended, err error) {
		switch {
		case !d.singles.remove(ctx, s):
		case err != nil:
			done(nil, err)
		default:
			done(&ended[0], nil)
		}
	}
	if d.watch(ctx, s) {
		d.add(b)
	} else {
		done(nil, d.interruption(ctx))
	}
}

// watch makes s wait, or returns false if ctx or the run has ended.
func (d *Dispatcher) watch(ctx context.Context, s *Submission) bool {
	all := &d.singles
	all.mu.Lock()
	defer all.mu.Unlock()
	if ctx.Err() != nil || all.over {
		return false
	}
	w := all.watches[ctx.Done()]
	if w == nil {
		w = &watch{waiting: map[*Submission]struct{}{}}
		w.stop = context.AfterFunc(ctx, func() {
			if !d.stopping() { // or else the results may still come
				d.giveUp(w, context.Cause(ctx))
			}
		})
		all.watches[ctx.Done()] = w
	}
	w.waiting[s] = struct{}{}
	return true
}

// remove reports whether s was still waiting.
func (all *singles) remove(ctx context.Context, s *Submission) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	w := all.watches[ctx.Done()]
	if w == nil {
		return false
	}
	_, waiting := w.waiting[s]
	if delete(w.waiting, s); len(w.waiting) == 0 {
		w.stop()
		delete(all.watches, ctx.Done())
	}
	return waiting
}

// giveUp withdraws and answers all that wait on w. Withdrawals are gathered,
// since each looks at every leased task, and thousands of contexts may end together.
func (d *Dispatcher) giveUp(w *watch, cause error) {
	all := &d.singles
	all.mu.Lock()
	left, first := slices.Collect(maps.Keys(w.waiting)), len(all.unwanted) == 0
	all.unwanted = append(all.unwanted, left...)
	all.mu.Unlock()
	if first {
		d.do(d.withdrawUnwanted)
	}
	for _, s := range left {
		s.deliver(nil, cause)
	}
}

func (d *Dispatcher) withdrawUnwanted() {
	d.singles.mu.Lock()
	unwanted := d.singles.unwanted
	d.singles.unwanted = nil
	d.singles.mu.Unlock()
	d.withdraw(unwanted...)
}

func (d *Dispatcher) abandonSingles() {
	var left []*Submission
	d.singles.mu.Lock()
	for _, w := range d.singles.watches {
		left = slices.AppendSeq(left, maps.Keys(w.waiting))
	}
	d.singles.over = true
	d.singles.mu.Unlock()
	for _, s := range left {
		s.deliver(nil, d.CutShort())
	}
}
