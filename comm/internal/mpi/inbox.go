package mpi

import "github.com/taskfarm-hpc/farm/comm/internal/wire"

// arrival is a packet whose body is still coming, or that is behind one.
type arrival struct {
	header wire.Header
	data   []byte
	body   *body
}

type inbox struct {
	mpi     *caller
	deliver wire.Deliver
	frame   *frame
	request request
	posted  bool
	held    map[int32][]*arrival // by source, in order
}

// expect posts the receive for the next frame, if the last has been taken.
func (in *inbox) expect() {
	if !in.posted {
		in.request = in.mpi.begin(in.mpi.irecv, in.frame.bytes(inlineLimit), in.mpi.anySource, frameTag)
		in.posted = true
	}
}

// advance takes at most one frame, and leaves expect to the next poll: whoever
// waits for this packet should not wait for that too.
func (in *inbox) advance() (moved bool) {
	if in.mpi.done(in.request) {
		in.posted, moved = false, true
		in.accept(in.frame)
	}
	if len(in.held) > 0 {
		for source := range in.held {
			moved = in.release(source) || moved
		}
	}
	return moved
}

func (in *inbox) accept(f *frame) {
	if f.length == farewell {
		return
	}
	data := wire.Buffer(int(f.length))
	var b *body
	if len(data) <= inlineLimit {
		copy(data, f.inline[:])
	} else {
		b = in.mpi.beginBody(in.mpi.irecv, data, int(f.Source))
	}
	if b == nil && in.held[f.Source] == nil {
		in.deliver(f.Header, data)
		return
	}
	in.held[f.Source] = append(in.held[f.Source], &arrival{f.Header, data, b})
}

// release delivers a source's held packets up to the first incomplete one.
func (in *inbox) release(source int32) (moved bool) {
	held := in.held[source]
	for i, a := range held {
		if a.body != nil {
			if stirred, complete := in.mpi.advance(a.body); !complete {
				in.held[source] = held[i:]
				return moved || stirred
			}
		}
		in.deliver(a.header, a.data)
		held[i], moved = nil, true
	}
	delete(in.held, source)
	return moved
}
