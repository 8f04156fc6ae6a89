// Package wire is what comm and its transports agree on. A transport carries
// packets between world ranks, in order between each pair, and nothing else.
package wire

// Header says whom a packet is for. Transports copy it and do not read it.
type Header struct {
	Family  uint64 // the communicator whose epoch this is; 0 outside epochs
	Epoch   uint64
	Context uint64 // the communicator
	Tag     int64
	From    int32 // the sender's rank in the communicator
	Source  int32 // the sender's rank in the world
}

// Deliver takes an arriving packet and owns data from then on. It must not
// block or call the transport.
type Deliver func(h Header, data []byte)

// Transport is one rank's way to the others. Its methods are goroutine-safe.
type Transport interface {
	// Post takes data over and does not wait for the receiver.
	Post(to int, h Header, data []byte)
	// Send returns when data may be reused.
	Send(to int, h Header, data []byte)
	// Poll delivers packets that have arrived, unless someone else is doing so.
	Poll()
	// Hurry asks for prompt delivery without calls to Poll, until Relax.
	Hurry()
	// Await is Hurry for a caller that has done its own spinning.
	Await()
	Relax()
}
