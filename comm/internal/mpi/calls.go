package mpi

import (
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// request is an MPI_Request: a pointer in Open MPI, an int in MPICH.
type request uint64

// caller makes the calls that carry messages, one at a time. It allocates
// nothing: arguments and results pass through its own pinned fields.
type caller struct {
	*library
	pin  runtime.Pinner
	args [7]uintptr
	out  *results
}

type results struct {
	request request
	number  int32
}

func newCaller(lib *library) *caller {
	c := &caller{library: lib, out: new(results)}
	c.pin.Pin(c.out)
	return c
}

func address[T any](pinned *T) uintptr { return uintptr(unsafe.Pointer(pinned)) }

func (c *caller) call(function uintptr, args ...uintptr) {
	purego.SyscallN(function, c.args[:copy(c.args[:], args)]...)
}

// begin calls isend, issend or irecv. buffer must stay pinned until done.
func (c *caller) begin(function uintptr, buffer []byte, peer, tag uintptr) request {
	c.call(function, address(&buffer[0]), uintptr(len(buffer)), c.byteType, peer, tag, c.world, address(&c.out.request))
	return c.out.request
}

// done reports whether r has completed, after which r must not be used again.
func (c *caller) done(r request) bool {
	c.out.request = r
	c.call(c.test, address(&c.out.request), address(&c.out.number), c.ignoreStatus)
	return c.out.number != 0
}

func (c *caller) beginBarrier() request {
	c.call(c.ibarrier, c.world, address(&c.out.request))
	return c.out.request
}

func (c *caller) abandon(r request) {
	c.out.request = r
	c.call(c.cancel, address(&c.out.request))
	for !c.done(r) {
	}
}

func (c *caller) rank() int {
	c.call(c.commRank, c.world, address(&c.out.number))
	return int(c.out.number)
}
