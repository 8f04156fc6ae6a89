package comm_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/taskfarm-hpc/farm/comm"
)

// conformance is what every transport must do. Each check runs on every rank of
// a fresh communicator, of every size from smallest up.
var conformance = []struct {
	smallest int
	check    func(*comm.Comm)
}{
	{1, orderAndContents},
	{2, matching},
	{1, manyGoroutines},
	{1, listen},
	{1, barrier},
	{1, broadcastAndGather},
	{1, allreduce},
	{1, split},
	{2, sub},
	{2, epochs},
	{2, abort},
	{1, cancel},
	{3, leavingEarly},
	{2, mismatchedCollectives},
	{1, badArguments},
}

func conform(world *comm.Comm) error {
	for _, c := range conformance {
		for size := c.smallest; size <= world.Size(); size++ {
			if group := get(world.Split(min(0, size-1-world.Rank()), 0)); group != nil {
				c.check(group)
			}
		}
	}
	// Messages that nobody receives must not upset the shutdown.
	for to := range world.Size() {
		must(world.Post(to, 0, make([]byte, 5<<20)))
		must(world.Post(to, 0, nil))
	}
	return nil
}

// A failed check panics, which ends every rank and shows the line.

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

func expect(got, want any) {
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		panic(fmt.Sprintf("got %s, want %s", g, w))
	}
}

func expectError(err error, want string) {
	if err == nil || !strings.Contains(err.Error(), want) {
		panic(fmt.Sprintf("got error %v, want one with %q", err, want))
	}
}

func errorOf[T any](_ T, err error) error { return err }

func noise(seed, n int) []byte {
	data := make([]byte, n)
	get(rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data))
	return data
}

func next(c *comm.Comm) int     { return (c.Rank() + 1) % c.Size() }
func previous(c *comm.Comm) int { return (c.Rank() + c.Size() - 1) % c.Size() }

// Every rank sends everything before it receives anything, with sizes on each
// side of the transport's limits, and more of them than its window holds.
func orderAndContents(c *comm.Comm) {
	sizes := slices.Concat(
		[]int{0, 1, 4<<20 + 1, 7, 4 << 20, 2 << 20},
		slices.Repeat([]int{16327, 16328, 16329, 0, 100, 70000}, 30))
	for i, n := range sizes {
		data := noise(i+c.Rank(), n)
		if i%5 == 0 && i < 20 || i%5 != 0 && n < 16329 {
			must(c.Send(next(c), i, data))
			clear(data)
		} else {
			must(c.Post(next(c), i, data))
		}
	}
	for i, n := range sizes {
		m := get(c.Recv(comm.Any, comm.Any))
		expect([]any{m.From, m.Tag, bytes.Equal(m.Data, noise(i+m.From, n))}, []any{previous(c), i, true})
	}
}

func matching(c *comm.Comm) {
	for tag := range 3 {
		must(c.Send(0, tag, []byte{byte(c.Rank()), byte(tag)}))
	}
	if c.Rank() != 0 {
		return
	}
	for from := c.Size() - 1; from >= 0; from-- {
		expect(get(c.Recv(from, 1)).Data, []int{from, 1})
		expect(get(c.Recv(from, comm.Any)).Data, []int{from, 0})
	}
	for range c.Size() {
		expect(get(c.Recv(comm.Any, 2)).Tag, 2)
	}
}

func manyGoroutines(c *comm.Comm) {
	c = c.Epoch(context.Background(), 0)
	var all errgroup.Group
	for tag := range 4 {
		all.Go(func() error {
			for i := range 10 {
				must(c.Send(next(c), tag, noise(i, i*3000)))
				expect(bytes.Equal(get(c.Recv(previous(c), tag)).Data, noise(i, i*3000)), true)
			}
			return nil
		})
	}
	must(all.Wait())
}

func listen(c *comm.Comm) {
	const count = 2000
	must(c.Post(next(c), 0, nil))
	must(c.Barrier())
	ctx, stop := context.WithCancel(context.Background())
	messages := c.Listen(ctx)
	for i := 1; i < count; i++ {
		must(c.Post(next(c), i, nil))
	}
	must(c.Send(next(c), count, make([]byte, 9<<20)))
	must(c.Barrier())
	for i := range count {
		expect((<-messages).Tag, i)
	}
	relax := c.Hurry()
	expect(len((<-messages).Data), 9<<20)
	relax()
	stop()
	_, open := <-messages
	expect(open, false)
	must(c.Send(c.Rank(), 5, nil))
	expect(get(c.Recv(comm.Any, comm.Any)).Tag, 5)
}

func barrier(c *comm.Comm) {
	if c.Rank() == c.Size()/2 {
		time.Sleep(5 * time.Millisecond)
	}
	entered := []float64{float64(time.Now().UnixMicro())}
	must(c.Barrier())
	left := float64(time.Now().UnixMicro())
	must(c.Allreduce(entered, comm.Max))
	expect(left >= entered[0], true)
}

func broadcastAndGather(c *comm.Comm) {
	for root := range c.Size() {
		var data []byte
		if c.Rank() == root {
			data = noise(root, root*20000)
		}
		expect(bytes.Equal(get(c.Broadcast(root, data)), noise(root, root*20000)), true)
		parts := get(c.Gather(root, noise(1, c.Rank())))
		expect(len(parts) == c.Size(), c.Rank() == root)
		for rank, part := range parts {
			expect(part, noise(1, rank))
		}
	}
}

func allreduce(c *comm.Comm) {
	n, rank := float64(c.Size()), float64(c.Rank())
	for _, each := range []struct {
		op   comm.Op
		want []float64
	}{
		{comm.Sum, []float64{n * (n - 1) / 2, -n}},
		{comm.Min, []float64{0, -1}},
		{comm.Max, []float64{n - 1, -1}},
	} {
		values := []float64{rank, -1}
		must(c.Allreduce(values, each.op))
		expect(values, each.want)
	}

	rounded := []float64{math.Pow(-1e3, rank) / 3}
	must(c.Allreduce(rounded, comm.Sum))
	own := binary.LittleEndian.AppendUint64(nil, math.Float64bits(rounded[0]))
	expect(get(c.Broadcast(0, own)), own)

	var want []float64
	for r := range c.Size() {
		want = append(want, slices.Repeat([]float64{float64(r)}, r)...)
	}
	join := func(left, right []float64) []float64 { return append(left, right...) }
	expect(get(c.AllreduceFunc(slices.Repeat([]float64{rank}, c.Rank()), join)), want)

	if c.Size() > 1 {
		expectError(c.Allreduce(make([]float64, 1+c.Rank()/(c.Size()-1)), comm.Sum), "a different number")
	}
}

func split(c *comm.Comm) {
	half := get(c.Split(c.Rank()%2, -c.Rank()))
	twin := get(c.Split(c.Rank()%2, -c.Rank()))
	expect(half.Size(), (c.Size()+1-c.Rank()%2)/2)
	expect(half.Rank(), half.Size()-1-c.Rank()/2)
	expect(half.WorldRank(half.Rank()), c.WorldRank(c.Rank()))
	expect(half.Host(0) != "", true)
	must(twin.Send(next(twin), 0, []byte("twin")))
	must(half.Send(next(half), 0, []byte("half")))
	expect(string(get(half.Recv(comm.Any, 0)).Data), "half")
	expect(string(get(twin.Recv(comm.Any, 0)).Data), "twin")
}

func sub(c *comm.Comm) {
	last := c.Size() - 1
	ranks := []int{last, 0}
	switch c.Rank() {
	case 0:
		must(c.Sub(1, ranks).Send(0, 0, []byte("one")))
		must(c.Sub(2, ranks).Send(0, 0, []byte("two")))
		must(c.Send(last, 0, []byte("parent")))
	case last:
		expect(string(get(c.Recv(0, 0)).Data), "parent")
		expect(string(get(c.Sub(2, ranks).Recv(1, 0)).Data), "two")
		expect(string(get(c.Sub(1, ranks).Recv(1, 0)).Data), "one")
	default:
		expect(c.Sub(1, ranks) == nil, true)
	}
}

// Rank 0 runs ahead, and rank 1 reads only one message of each epoch.
func epochs(c *comm.Comm) {
	for n := range uint64(20) {
		view := c.Epoch(context.Background(), n)
		switch c.Rank() {
		case 0:
			must(view.Send(1, 0, []byte{byte(n)}))
			must(view.Send(1, 0, []byte("stale")))
		case 1:
			expect(get(view.Recv(0, 0)).Data, []uint64{n})
		}
		view.Leave(nil)
	}
	expectError(errorOf(c.Epoch(context.Background(), 3).Recv(0, 0)), "already left")
}

func abort(c *comm.Comm) {
	last := c.Size() - 1
	view := c.Epoch(context.Background(), 1)
	inner := get(view.Split(0, 0))
	must(c.Barrier())
	if c.Rank() == last {
		view.Leave(errors.New("disk on fire"))
	} else {
		for _, err := range []error{inner.Barrier(), errorOf(view.Recv(comm.Any, 0))} {
			aborted, _ := errors.AsType[*comm.Aborted](err)
			expect(aborted, &comm.Aborted{Rank: last, Message: "disk on fire"})
			defer view.Leave(err)
		}
	}
	must(c.Barrier())
	must(c.Epoch(context.Background(), 2).Barrier())
}

func cancel(c *comm.Comm) {
	ctx, stop := context.WithTimeoutCause(context.Background(), 10*time.Millisecond, errors.New("out of time"))
	defer stop()
	view := c.Epoch(ctx, 1)
	expectError(errorOf(view.Recv(c.Rank(), 0)), "out of time")
	expectError(errorOf(view.Sub(0, []int{c.Rank()}).Recv(0, 0)), "out of time")
}

// Rank 1 waits for one that has left, and rank 0 for one that leaves later.
func leavingEarly(c *comm.Comm) {
	view := c.Epoch(context.Background(), 1)
	switch c.Rank() {
	case 0:
		expectError(errorOf(view.Recv(comm.Any, 0)), "every other rank has finished")
		expect(view.Blocked() > 100*time.Millisecond, true)
	case 1:
		expect(string(get(view.Recv(2, 0)).Data), "last words")
		expectError(errorOf(view.Recv(2, 0)), "waits for rank 2, which has finished")
		time.Sleep(20 * time.Millisecond)
	case 2:
		must(view.Send(1, 0, []byte("last words")))
	}
	view.Leave(nil)
}

func mismatchedCollectives(c *comm.Comm) {
	switch pair := c.Sub(0, []int{0, 1}); c.Rank() {
	case 0:
		expectError(errorOf(pair.Gather(0, nil)), "rank 0 called Gather while rank 1 called Broadcast")
	case 1:
		get(pair.Broadcast(1, nil))
	}
}

func badArguments(c *comm.Comm) {
	expectError(c.Send(c.Size(), 0, nil), "no rank")
	expectError(c.Post(0, -1, nil), "negative")
	expectError(errorOf(c.Recv(-2, 0)), "no rank")
	expectError(errorOf(c.Recv(0, -2)), "negative")
	expectError(errorOf(c.Broadcast(-1, nil)), "no rank")
	expectError(errorOf(c.Gather(c.Size(), nil)), "no rank")
	expectError(c.Allreduce(nil, 7), "no operation")
}
