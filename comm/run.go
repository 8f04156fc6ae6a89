package comm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/taskfarm-hpc/farm/comm/internal/launcher"
	"github.com/taskfarm-hpc/farm/comm/internal/local"
	"github.com/taskfarm-hpc/farm/comm/internal/mpi"
	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

// Run calls fn on every rank of a world, and returns when all have finished.
//
// Under mpirun or srun this process is one rank, ranks is ignored, and Run can be
// called only once. Otherwise the ranks are goroutines; 0 means Cores.
//
// The error is that of the lowest rank that has one. Other processes get it as
// *Aborted.
func Run(ranks int, fn func(world *Comm) error) error {
	if launch, ok := launcher.Detect(); ok {
		return runLaunched(launch, fn)
	}
	if ranks < 0 {
		return fmt.Errorf("cannot run on %d ranks", ranks)
	}
	return runInProcess(cmp.Or(ranks, Cores()), fn)
}

func runInProcess(ranks int, fn func(*Comm) error) error {
	defer reserveThreads(ranks)()
	hosts, members := slices.Repeat([]string{launcher.Node()}, ranks), upTo(ranks)
	worlds, mailboxes := make([]*Comm, ranks), make([]wire.Deliver, ranks)
	for rank := range ranks {
		e := newEndpoint()
		e.rank, e.hosts, e.transportName = rank, hosts, "in-process"
		worlds[rank], mailboxes[rank] = e.newWorld(worldID, members), e.deliver
	}
	for rank, transport := range local.Connect(mailboxes) {
		worlds[rank].self.transport = transport
	}
	errs := make([]error, ranks)
	var running sync.WaitGroup
	for rank, world := range worlds {
		running.Go(func() { errs[rank] = world.run(fn) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

func runLaunched(launch launcher.Launch, fn func(*Comm) error) (err error) {
	defer reserveThreads(1)()
	e := newEndpoint()
	startErr := mpi.Run(launch, e.deliver, func(t *mpi.Transport) {
		e.rank, e.transport, e.transportName, e.library = t.Rank, t, t.ABI, t.Library
		err = e.newWorld(worldID, upTo(launch.Size)).runAmongProcesses(fn)
	})
	return cmp.Or(startErr, err)
}

// The communicators that are not derived from others.
const (
	worldID = 1
	runsOwn = 2 // for before and after fn
)

func (e *endpoint) newWorld(id uint64, members []int) *Comm {
	return &Comm{self: e, id: id, members: members, rank: e.rank, scope: e.world, ctx: context.Background()}
}

// run calls fn and then leaves, so that no peer waits for this rank for ever.
func (c *Comm) run(fn func(*Comm) error) (err error) {
	defer func() {
		c.self.mu.Lock()
		c.self.leaveAll(describe(err))
		c.self.unlockAndWake()
	}()
	return fn(c)
}

// runAmongProcesses is run, with an exchange of host names before and of errors after.
func (c *Comm) runAmongProcesses(fn func(*Comm) error) error {
	private := c.self.newWorld(runsOwn, c.members).Epoch(c.ctx, 0)
	hosts, err := private.allgather([]byte(launcher.Node()))
	if err != nil {
		return err
	}
	for _, host := range hosts {
		c.self.hosts = append(c.self.hosts, string(host))
	}
	own := c.run(fn)
	reasons, err := private.allgather([]byte(describe(own)))
	failed := slices.IndexFunc(reasons, func(reason []byte) bool { return len(reason) > 0 })
	if failed < 0 || failed == c.rank {
		return cmp.Or(own, err)
	}
	return &Aborted{Rank: failed, Message: string(reasons[failed])}
}

func describe(err error) string {
	if err == nil {
		return ""
	}
	return cmp.Or(err.Error(), "an error with no message")
}

func upTo(n int) []int {
	ranks := make([]int, n)
	for i := range ranks {
		ranks[i] = i
	}
	return ranks
}
