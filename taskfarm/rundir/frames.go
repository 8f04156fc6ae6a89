package rundir

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync/atomic"

	"github.com/minio/minlz"
)

// A frame is marker, method, length, checksum and payload. The checksum covers
// the frame's offset too, so a frame quoted inside a payload is not taken for one.
const (
	marker     = "\xf7TF\x1e"
	headerSize = len(marker) + 1 + 8 + 4

	stored     = 0
	compressed = 1
)

var errDamaged = errors.New("damaged")

func checksum(offset int64, header, payload []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	sum := crc32.Update(0, table, binary.LittleEndian.AppendUint64(nil, uint64(offset)))
	sum = crc32.Update(sum, table, header[:headerSize-4])
	return crc32.Update(sum, table, payload)
}

// A frameWriter appends frames to a file, several to a system call.
type frameWriter struct {
	file    *os.File
	written int64
	buffer  []byte
	scratch []byte
	dirty   atomic.Bool
	err     error // the first failure: nothing may follow a torn frame
}

// append adds a frame and returns its offset.
func (w *frameWriter) append(payload []byte) int64 {
	offset, method := w.written+int64(len(w.buffer)), byte(stored)
	// A payload too large for one block is stored, which also saves a second copy of it.
	if block, err := minlz.Encode(w.scratch[:cap(w.scratch)], payload, minlz.LevelFastest); err == nil {
		w.scratch, payload, method = block, block, compressed
	}
	start := len(w.buffer)
	w.buffer = append(append(w.buffer, marker...), method)
	w.buffer = binary.LittleEndian.AppendUint64(w.buffer, uint64(len(payload)))
	w.buffer = binary.LittleEndian.AppendUint32(w.buffer, checksum(offset, w.buffer[start:start+headerSize-4], payload))
	if method == compressed {
		w.buffer = append(w.buffer, payload...)
		return offset
	}
	_ = w.flush() // kept in w.err
	w.write(payload)
	return offset
}

func (w *frameWriter) write(data []byte) {
	if w.err == nil && len(data) > 0 {
		_, w.err = w.file.WriteAt(data, w.written)
		w.written += int64(len(data))
		w.dirty.Store(true)
	}
}

// sync may be called from another goroutine.
func (w *frameWriter) sync() error {
	if !w.dirty.Swap(false) {
		return nil
	}
	return w.file.Sync()
}

func (w *frameWriter) flush() error {
	w.write(w.buffer)
	w.buffer = w.buffer[:0]
	return w.err
}

// decodeFrame reads from r the frame at offset in a file of the given size,
// and returns its payload and its length on disk. It may reuse buffers.
func decodeFrame(r io.Reader, offset, size int64, buffers *[2][]byte) ([]byte, int64, error) {
	var header [headerSize]byte
	room := size - offset - int64(headerSize)
	if room < 0 {
		return nil, 0, errDamaged
	}
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, 0, err
	}
	length := binary.LittleEndian.Uint64(header[len(marker)+1:])
	if string(header[:len(marker)]) != marker || length > uint64(room) {
		return nil, 0, errDamaged
	}
	payload := slices.Grow(buffers[0][:0], int(length))[:length]
	buffers[0] = payload
	if _, err := io.ReadFull(r, payload); err != nil {
		return nil, 0, err
	}
	if checksum(offset, header[:], payload) != binary.LittleEndian.Uint32(header[headerSize-4:]) {
		return nil, 0, errDamaged
	}
	if header[len(marker)] == compressed {
		var err error
		if payload, err = minlz.Decode(buffers[1][:cap(buffers[1])], payload); err != nil {
			return nil, 0, errDamaged
		}
		buffers[1] = payload
	}
	return payload, int64(headerSize) + int64(length), nil
}

// readFrame returns the payload of the frame at offset.
func readFrame(file *os.File, offset int64, buffers *[2][]byte) ([]byte, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	payload, _, err := decodeFrame(io.NewSectionReader(file, offset, info.Size()), offset, info.Size(), buffers)
	if err != nil {
		return nil, fmt.Errorf("%s, byte %d: %w", file.Name(), offset, err)
	}
	return payload, nil
}

// scanFrames visits each sound frame from offset on, until visit returns false.
// Damage costs only the frames it touches. The result is where the last sound
// frame ends: what follows is a torn or zeroed tail.
func scanFrames(file *os.File, offset int64, visit func(offset int64, payload []byte) bool) (int64, error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	var buffers [2][]byte
	end, size := offset, info.Size()
	r := bufio.NewReaderSize(io.NewSectionReader(file, offset, size-offset), 256<<10)
	for offset < size {
		payload, length, err := decodeFrame(r, offset, size, &buffers)
		switch {
		case errors.Is(err, errDamaged):
			r.Reset(io.NewSectionReader(file, offset+1, size-offset-1))
			offset += 1 + skipToMarker(r)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return end, nil // a resuming run has just cut the tail off
		case err != nil:
			return 0, err
		case !visit(offset, payload):
			return end, nil
		default:
			offset += length
			end = offset
		}
	}
	return end, nil
}

func skipToMarker(r *bufio.Reader) (skipped int64) {
	for {
		window, err := r.Peek(r.Size())
		at := bytes.Index(window, []byte(marker))
		n := at
		switch {
		case at < 0 && err != nil:
			n = len(window)
		case at < 0:
			n = len(window) - len(marker)
		}
		_, _ = r.Discard(n) // it was peeked, so it is there
		skipped += int64(n)
		if at >= 0 || err != nil {
			return skipped
		}
	}
}
