package keeper

import (
	"encoding/binary"
	"io"
	"slices"
)

// A frame is a kind, a 32-bit length and that many bytes.
const (
	runFrame byte = iota
	cancelFrame
	stdoutFrame
	stderrFrame
	reportFrame

	headerSize = 5
	chunk      = 64 << 10 // of output: what a pipe holds
)

func appendFrame(b []byte, kind byte, body []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(append(b, kind), uint32(len(body))), body...)
}

// readFrame reads the next frame's body into buffer, growing it if need be.
func readFrame(r io.Reader, buffer []byte) (kind byte, body []byte, err error) {
	body = slices.Grow(buffer[:0], headerSize)[:headerSize]
	if _, err := io.ReadFull(r, body); err != nil {
		return 0, nil, err
	}
	kind, size := body[0], int(binary.LittleEndian.Uint32(body[1:]))
	body = slices.Grow(body[:0], size)[:size]
	_, err = io.ReadFull(r, body)
	return kind, body, err
}
