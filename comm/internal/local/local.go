// Package local is the in-process transport: ranks are goroutines, and the
// sender puts a packet straight into the receiver's mailbox.
package local

import "github.com/taskfarm-hpc/farm/comm/internal/wire"

// Transport holds each rank's mailbox. All ranks share one.
type Transport []wire.Deliver

func (t Transport) Post(to int, h wire.Header, data []byte) { t[to](h, data) }
func (t Transport) Send(to int, h wire.Header, data []byte) { t[to](h, wire.Clone(data)) }

// Nothing is ever in transit, so there is nothing to poll for.

func (Transport) Poll()  {}
func (Transport) Hurry() {}
func (Transport) Await() {}
func (Transport) Relax() {}
