package worker

import (
	"slices"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
)

// A section is part of a lease, with what its terms come to on this rank.
type section struct {
	*protocol.Section
	worker   *Worker
	function Function
	group    *group
}

func (w *Worker) bind(s *protocol.Section) *section {
	return &section{s, w, w.Functions[s.Function], w.group(s.GroupSize)}
}

// A backlog is the leased tasks that have not started. They stay encoded until
// their turn, and those given back are simply never read.
type backlog struct {
	sections []*section
	count    int
}

func (b *backlog) add(s *section) {
	b.sections = append(b.sections, s)
	b.count += len(s.IDs)
}

// next returns the section from which the caller must now take a task.
func (b *backlog) next() *section {
	s := b.sections[0]
	if b.count--; len(s.IDs) == 1 {
		b.sections[0], b.sections = nil, b.sections[1:]
	}
	return s
}

func (b *backlog) dropNewest(n int) {
	for b.count -= n; n > 0; {
		last := len(b.sections) - 1
		s := b.sections[last]
		dropped := min(n, len(s.IDs))
		n -= dropped
		if s.IDs = s.IDs[:len(s.IDs)-dropped]; len(s.IDs) == 0 {
			b.sections = slices.Delete(b.sections, last, last+1)
		}
	}
}
