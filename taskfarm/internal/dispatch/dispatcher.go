// Package dispatch is rank 0's side of the farm: one goroutine that joins the
// scheduler to the workers, the journal and the program's submissions.
//
// It handles whatever events are waiting and then settles: plans, flushes the
// journal, and only then sends leases and delivers results. So nothing runs or
// is seen that a crash could make the journal forget, and under load one write
// serves many tasks.
package dispatch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/identity"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
	"github.com/taskfarm-hpc/farm/taskfarm/schedule"
)

// burst bounds the events handled before the dispatcher settles.
const burst = 256

// Settings are what a Dispatcher needs besides its links.
type Settings struct {
	Folder        *rundir.Writer // nil for none
	GroupSize     int
	RetryFailed   bool
	AcceptChanges bool
	NoStealing    bool
	StopAt        time.Time
	Grace         time.Duration
	Launched      time.Time
	Context       context.Context // the run's, on this rank
	OnStop        func(cause error)
}

// A Dispatcher's exported methods may be called from any goroutine.
type Dispatcher struct {
	Settings
	links    *protocol.Links
	commands chan func()
	ended    chan struct{} // closed when no more results will be delivered
	singles  singles
	done     chan struct{} // closed when the goroutine has returned
	cause    atomic.Pointer[error]
	cutShort atomic.Bool

	scheduler *schedule.Scheduler[attempt]
	batches   map[batchKey]*schedule.Batch[attempt]
	estimates map[batchKey]time.Duration
	counter   identity.Counter
	cancelled map[rundir.ID]bool
	leaders   []leader // by rank
	open      int      // tasks that someone still waits for
	settled   []*Submission
	origin    int64 // in Unix nanoseconds
	now       time.Duration

	books
	services
	shutdown
	timing
}

// A leader is what the dispatcher knows of the group that a rank leads.
type leader struct {
	busy     bool
	since    time.Duration // when its current task began, as far as we know
	progress float64
	blobs    [][]byte
}

// Start starts the dispatcher's goroutine.
func Start(links *protocol.Links, settings Settings) *Dispatcher {
	d := &Dispatcher{
		Settings: settings, links: links, origin: links.Origin.UnixNano(),
		commands: make(chan func(), burst), ended: make(chan struct{}), done: make(chan struct{}),
		singles:   singles{watches: map[<-chan struct{}]*watch{}},
		scheduler: schedule.New(func(a attempt) bool { return !a.Submission.withdrawn }),
		batches:   map[batchKey]*schedule.Batch[attempt]{},
		estimates: map[batchKey]time.Duration{},
		cancelled: map[rundir.ID]bool{},
		leaders:   make([]leader, links.World.Size()),
		books:     newBooks(),
		services:  newServices(),
	}
	d.heedContext()
	go d.loop()
	return d
}

func (d *Dispatcher) loop() {
	defer close(d.done)
	listening, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	messages := d.links.Reports.Listen(listening)
	ticker := time.NewTicker(tallyEvery)
	defer ticker.Stop()
	if !d.StopAt.IsZero() {
		defer time.AfterFunc(time.Until(d.StopAt), func() { d.do(func() { d.halt(errWallTime) }) }).Stop()
	}
	for d.accounts < len(d.leaders) {
		select {
		case m := <-messages:
			d.tick()
			d.receive(m)
		case command := <-d.commands:
			d.tick()
			command()
		case <-ticker.C:
			d.tick()
			d.saveTally()
		}
		for i := 0; i < burst && d.poll(messages); i++ {
		}
		d.settle()
	}
}

func (d *Dispatcher) poll(messages <-chan comm.Message) bool {
	select {
	case m := <-messages:
		d.receive(m)
	case command := <-d.commands:
		command()
	default:
		return false
	}
	return true
}

// do runs command on the dispatcher's goroutine, unless that has ended.
func (d *Dispatcher) do(command func()) {
	select {
	case d.commands <- command:
	case <-d.done:
	}
}

// wait is do, and returns when command has run or never will.
func (d *Dispatcher) wait(command func()) {
	ran := make(chan struct{})
	d.do(func() { command(); close(ran) })
	select {
	case <-ran:
	case <-d.done:
	}
}

func (d *Dispatcher) receive(m comm.Message) {
	switch m.Tag {
	case protocol.Report:
		d.onReport(m.From, m.Data)
	case protocol.Blob:
		d.leaders[m.From].blobs = append(d.leaders[m.From].blobs, m.Data)
	case protocol.Returned:
		d.onReturned(m.From, protocol.Unmarshal[int](m.Data))
	case protocol.Halt:
		d.heedContext() // which has more to say than the message
		d.halt(new(protocol.Unmarshal[protocol.Stopped](m.Data)))
	case protocol.Alive:
		d.onAlive()
	case protocol.Accounts:
		d.onAccount(protocol.Unmarshal[protocol.Account](m.Data))
	default:
		d.serve(m.From, m.Tag, protocol.DecodeRequest(m.Data))
	}
}

func (d *Dispatcher) settle() {
	orders := d.plan()
	if d.flush() {
		for _, order := range orders {
			d.send(order)
		}
		d.deliver()
	} else {
		for _, order := range orders {
			d.scheduler.Returned(order.Group, order.Tasks)
		}
	}
	d.windDown()
}

func (d *Dispatcher) plan() []schedule.Order[attempt] {
	if d.Cause() != nil {
		return nil
	}
	if !d.StopAt.IsZero() {
		left := time.Until(d.StopAt)
		if left <= 0 {
			d.halt(errWallTime)
			return nil
		}
		d.scheduler.TimeLeft(left)
	}
	orders := d.scheduler.Plan()
	if d.scheduler.OutOfTime() {
		d.halt(errTooLate)
	}
	for _, order := range orders {
		d.noteOrder(order)
	}
	return orders
}

// layout returns the groups that the scheduler's numbers now refer to.
func (d *Dispatcher) layout() *protocol.Layout {
	return d.links.Layout(d.scheduler.Layout().GroupSize)
}

func (d *Dispatcher) send(order schedule.Order[attempt]) {
	members := d.layout().Groups[order.Group]
	if order.Recall {
		protocol.Post(d.links.Orders, members[0], protocol.Recall, nil)
		return
	}
	size := 0
	for _, span := range order.Spans {
		size += 64 + span.Len()*len(rundir.ID{}) + len(span.Of.inputs(span.From, span.To))
	}
	lease := make(wire.Writer, 0, size)
	for _, span := range order.Spans {
		b := span.Of
		section := protocol.Section{Terms: b.Submission.Terms, Attempt: b.number, IDs: b.IDs[span.From:span.To]}
		section.Inputs.Data = b.inputs(span.From, span.To)
		section.Write(&lease)
	}
	protocol.Post(d.links.Orders, members[0], protocol.Lease, lease)
	d.setBusy(members, true)
}
