package taskfarm

import (
	"fmt"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/dispatch"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// An Option applies to every task of a Map or Stream, or to the one of a Submit.
type Option func(*dispatch.Submission)

// GroupSize replaces the Config's. Batches of different sizes take turns.
func GroupSize(size int) Option {
	return func(s *dispatch.Submission) { s.Terms.GroupSize = size }
}

// Prefer queues tasks on one group, counted modulo the number of groups. A
// group with nothing to do may still steal them.
func Prefer(group int) Option {
	return func(s *dispatch.Submission) { s.Prefer = max(group, schedule.AnyGroup) }
}

// Retries runs a task that fails or times out up to n more times.
func Retries(n int) Option { return func(s *dispatch.Submission) { s.Retries = n } }

// Timeout ends the context of an attempt that has run this long, and fails it.
func Timeout(d time.Duration) Option { return func(s *dispatch.Submission) { s.Terms.Timeout = d } }

func (d *definition) submission(f *Farm, options []Option) (*dispatch.Submission, error) {
	if f.functions[d.name] == nil {
		return nil, fmt.Errorf("function %q was defined after the run began: define it at package level, so that every rank has it", d.name)
	}
	s := &dispatch.Submission{Terms: protocol.Terms{Function: d.name}, Version: d.version, Prefer: schedule.AnyGroup}
	for _, option := range options {
		option(s)
	}
	if s.Terms.GroupSize == 0 {
		s.Terms.GroupSize = f.config.GroupSize
	}
	s.Terms.GroupSize = min(s.Terms.GroupSize, f.Ranks())
	s.Terms.Reduced = d.reduced && s.Terms.GroupSize != 1
	return s, checkGroupSize(s.Terms.GroupSize)
}
