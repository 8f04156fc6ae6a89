package mpi

import (
	"slices"

	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

// window bounds the packets that MPI holds for one peer. Both libraries slow
// down sharply under thousands of open requests.
const window = 64

// departure is a packet not yet handed to MPI.
type departure struct {
	header   wire.Header
	data     []byte
	borrowed bool          // data is the caller's again once add returns
	sent     chan struct{} // if not nil, closed when MPI has finished with data
	last     bool          // a farewell
}

// flight is a packet that MPI holds.
type flight struct {
	frame   *frame // nil once it has gone
	request request
	body    *body
	sent    chan struct{}
}

// route is the ordered traffic to one peer.
type route struct {
	to      int
	flights []flight
	backlog []departure
}

type outbox struct {
	mpi    *caller
	routes map[int]*route
	busy   []*route // those with flights
	spare  []*frame
}

// add reports whether the packet will need polling to get on its way.
func (o *outbox) add(to int, d departure) (slow bool) {
	r := o.routes[to]
	if r == nil {
		r = &route{to: to}
		o.routes[to] = r
	}
	if len(r.flights) == 0 {
		o.busy = append(o.busy, r)
	} else if len(r.backlog) == 0 {
		o.advanceRoute(r)
	}
	if len(r.flights) < window {
		o.launch(r, d)
		return len(r.flights) > 1 || len(d.data) > inlineLimit
	}
	if d.borrowed {
		d.data = slices.Clone(d.data)
	}
	r.backlog = append(r.backlog, d)
	return true
}

func (o *outbox) launch(r *route, d departure) {
	f := flight{frame: o.takeFrame(), sent: d.sent}
	f.frame.prefix = prefix{d.header, int64(len(d.data))}
	switch {
	case d.last:
		f.frame.length = farewell
		f.request = o.mpi.begin(o.mpi.issend, f.frame.bytes(0), uintptr(r.to), frameTag)
	case len(d.data) <= inlineLimit:
		f.request = o.mpi.begin(o.mpi.isend, f.frame.bytes(copy(f.frame.inline[:], d.data)), uintptr(r.to), frameTag)
	default:
		f.request = o.mpi.begin(o.mpi.isend, f.frame.bytes(0), uintptr(r.to), frameTag)
		f.body = o.mpi.beginBody(o.mpi.isend, d.data, r.to)
	}
	r.flights = append(r.flights, f)
}

func (o *outbox) takeFrame() *frame {
	if len(o.spare) == 0 {
		return o.mpi.newFrame()
	}
	f := o.spare[len(o.spare)-1]
	o.spare = o.spare[:len(o.spare)-1]
	return f
}

func (o *outbox) advance() (moved bool) {
	o.busy = slices.DeleteFunc(o.busy, func(r *route) bool {
		moved = o.advanceRoute(r) || moved
		return len(r.flights) == 0
	})
	return moved
}

// advanceRoute retires the oldest flights and fills the window from the backlog.
func (o *outbox) advanceRoute(r *route) (moved bool) {
	landed := 0
	for ; landed < len(r.flights); landed++ {
		stirred, complete := o.advanceFlight(&r.flights[landed])
		moved = moved || stirred
		if !complete {
			break
		}
	}
	r.flights = slices.Delete(r.flights, 0, landed)
	for len(r.backlog) > 0 && len(r.flights) < window {
		o.launch(r, r.backlog[0])
		r.backlog[0] = departure{}
		r.backlog = r.backlog[1:]
	}
	return moved
}

func (o *outbox) advanceFlight(f *flight) (moved, complete bool) {
	if f.frame != nil {
		if !o.mpi.done(f.request) {
			return false, false
		}
		o.spare = append(o.spare, f.frame)
		f.frame = nil
	}
	if f.body == nil {
		return true, true
	}
	moved, complete = o.mpi.advance(f.body)
	if complete && f.sent != nil {
		close(f.sent)
	}
	return moved, complete
}
