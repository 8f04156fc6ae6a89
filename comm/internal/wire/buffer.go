package wire

import (
	"strings"
	"unsafe"
)

const hugePage = 2 << 20

// Buffer returns n bytes, aligned for float64, that the caller must overwrite.
// Clearing a large buffer and faulting it in 4 KB at a time would each take
// longer than filling it.
func Buffer(n int) []byte {
	if n < hugePage {
		return make([]byte, n, (n+7)&^7)
	}
	var uncleared strings.Builder // the standard library's one way to such memory
	uncleared.Grow(n)
	uncleared.WriteByte(0)
	buffer := unsafe.Slice(unsafe.StringData(uncleared.String()), n)
	preparePages(buffer)
	return buffer
}

// Clone copies data into a Buffer.
func Clone(data []byte) []byte {
	buffer := Buffer(len(data))
	copy(buffer, data)
	return buffer
}
