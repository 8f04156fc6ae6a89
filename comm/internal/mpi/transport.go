package mpi

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/taskfarm-hpc/farm/comm/internal/pace"
	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

const (
	frameTag = 0
	bodyTag  = 1

	inlineLimit = 16<<10 - prefixSize
	chunkSize   = 4 << 20 // far below a C int, and small enough to show progress
	prefixSize  = int(unsafe.Sizeof(prefix{}))
)

type prefix struct {
	wire.Header
	length int64 // of the data, or farewell
}

const farewell = -1

type frame struct {
	prefix
	inline [inlineLimit]byte
}

func (f *frame) bytes(inline int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(f)), prefixSize+inline)
}

// body is the data of a large packet, on its way in or out.
type body struct {
	pin    runtime.Pinner
	chunks []request
}

// Transport is this process's rank of an MPI world.
type Transport struct {
	Rank         int
	ABI, Library string
	poller

	mu     sync.Mutex // guards all below, and every call of MPI
	mpi    *caller
	closed bool
	out    outbox
	in     inbox
}

func newTransport(lib *library, deliver wire.Deliver) *Transport {
	t := &Transport{mpi: newCaller(lib), ABI: lib.abi, Library: lib.version() + ", " + lib.path}
	t.Rank = t.mpi.rank()
	t.out = outbox{mpi: t.mpi, routes: map[int]*route{}}
	t.in = inbox{mpi: t.mpi, deliver: deliver, frame: t.mpi.newFrame(), held: map[int32][]*arrival{}}
	t.start(t.progress)
	return t
}

func (c *caller) newFrame() *frame {
	f := new(frame)
	c.pin.Pin(f)
	return f
}

func (c *caller) beginBody(function uintptr, data []byte, peer int) *body {
	b := new(body)
	b.pin.Pin(&data[0])
	for ; len(data) > 0; data = data[min(chunkSize, len(data)):] {
		b.chunks = append(b.chunks, c.begin(function, data[:min(chunkSize, len(data))], uintptr(peer), bodyTag))
	}
	return b
}

// advance reports whether any chunk of b, and whether all of them, have completed.
func (c *caller) advance(b *body) (moved, complete bool) {
	for len(b.chunks) > 0 && c.done(b.chunks[0]) {
		b.chunks, moved = b.chunks[1:], true
	}
	if len(b.chunks) == 0 {
		b.pin.Unpin()
	}
	return moved, len(b.chunks) == 0
}

func (t *Transport) Post(to int, h wire.Header, data []byte) {
	t.enqueue(to, departure{header: h, data: data})
}

func (t *Transport) Send(to int, h wire.Header, data []byte) {
	if len(data) <= inlineLimit {
		t.enqueue(to, departure{header: h, data: data, borrowed: true})
		return
	}
	sent := make(chan struct{})
	if !t.enqueue(to, departure{header: h, data: data, sent: sent}) {
		return
	}
	for began := pace.Now(); pace.Spin(pace.Now() - began); t.Poll() {
		select {
		case <-sent:
			return
		default:
		}
	}
	<-sent
}

func (t *Transport) enqueue(to int, d departure) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return false
	}
	if slow := t.out.add(to, d); slow {
		t.wake(0)
	}
	return true
}

func (t *Transport) Poll() { t.progress() }

// progress reports whether anything moved, and whether anything is under way.
func (t *Transport) progress() (moved, pending bool) {
	if !t.mu.TryLock() {
		return false, true
	}
	defer t.mu.Unlock()
	if t.closed {
		return false, false
	}
	return t.step()
}

func (t *Transport) step() (moved, pending bool) {
	t.in.expect()
	sent := t.out.advance()
	received := t.in.advance()
	return sent || received, len(t.out.busy) > 0 || len(t.in.held) > 0
}

// close completes every request, as Finalize demands. Each rank sends a farewell
// down every route it used, synchronously, so that its completion proves all
// before it were taken; the ranks then meet at a barrier, still receiving.
func (t *Transport) close() {
	t.stop()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for to := range t.out.routes {
		t.out.add(to, departure{last: true})
	}
	t.stepUntil(func() bool { return len(t.out.busy) == 0 })
	barrier := t.mpi.beginBarrier()
	t.stepUntil(func() bool { return t.mpi.done(barrier) })
	t.stepUntil(func() bool { return len(t.in.held) == 0 })
	if t.in.posted {
		t.mpi.abandon(t.in.request)
	}
	t.mpi.pin.Unpin()
}

func (t *Transport) stepUntil(finished func() bool) {
	for since := pace.Now(); !finished(); {
		if moved, _ := t.step(); moved {
			since = pace.Now()
		} else if waited := pace.Now() - since; !pace.Spin(waited) {
			t.alarm.Sleep(pace.Nap(waited))
		}
	}
}
