// Package wire is what comm and its transports agree on. A transport carries
// packets between world ranks, in order between each pair, and nothing else.
package wire

// Header says whom a packet is for. Transports copy it, and read only Awaited.
type Header struct {
	Family  uint64 // the communicator whose epoch this is; 0 outside epochs
	Epoch   uint64
	Context uint64 // the communicator
	Tag     int64
	Awaited bool  // only a receive that polls or calls Await can want this packet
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
	// Hurry begins or ends a spell in which packets are delivered promptly with no
	// calls to Poll. Spells may overlap.
	Hurry(begin bool)
	// Await is Hurry for a receive that has polled for a while and now sleeps.
	Await(begin bool)
}
