package rundir

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

// A resumed list mostly asks for records in the journal's order, and one frame
// would do. The rest of the cache is for lists that were sorted anew.
const cacheBytes = 64 << 20

// A History is what earlier launches left. It keeps 16 bytes for each finished
// task and reads the rest from the journal on request.
type History struct {
	Dependencies map[string]string
	// Crashes counts, for an unfinished task, the crashes in a row at which it
	// was out with a group and had saved no checkpoint.
	Crashes map[ID]int

	folder   *Folder
	finished []indexEntry // sorted
	decoder  decoder
	cache    map[int64][]byte
	cached   int
}

type indexEntry struct {
	prefix uint64
	at     location
}

func prefix(id ID) uint64 { return binary.BigEndian.Uint64(id[:]) }

// readHistory also returns the journal's sound length.
func readHistory(f *Folder, outputSize int64) (*History, int64, error) {
	h := &History{
		Dependencies: map[string]string{}, Crashes: map[ID]int{},
		folder: f, decoder: decoder{output: f.output}, cache: map[int64][]byte{},
	}
	out := map[ID]struct{}{} // handed out in this launch, and not finished
	end, err := f.scan(func(at location, record Record) bool {
		switch r := record.(type) {
		case *Launch:
			h.blame(out)
		case *Dependency:
			h.Dependencies[r.Name] = r.Digest
		case *Start:
			out[r.ID] = struct{}{}
		case *Checkpoint:
			delete(h.Crashes, r.ID)
		case *Finish:
			delete(out, r.ID)
			delete(h.Crashes, r.ID)
			// After a power cut a record can be on disk without its output.
			if r.Output.within(outputSize) && r.ErrorOutput.within(outputSize) {
				h.finished = append(h.finished, indexEntry{prefix(r.ID), at})
			}
		case *Stop:
			for id := range out {
				delete(h.Crashes, id)
			}
			clear(out)
		}
		return true
	})
	h.blame(out)
	slices.SortFunc(h.finished, func(a, b indexEntry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Compare(b.at, a.at) // the newest first
	})
	return h, end, err
}

func (h *History) blame(out map[ID]struct{}) {
	for id := range out {
		h.Crashes[id]++
	}
	clear(out)
}

// Finish returns a task's last record, or nil if it has none. The record is
// overwritten by the next call, but its Value is not.
func (h *History) Finish(id ID) (*Finish, error) {
	for i := h.search(prefix(id)); i < len(h.finished) && h.finished[i].prefix == prefix(id); i++ {
		at := h.finished[i].at
		payload, err := h.frame(at.frame())
		if err != nil {
			return nil, err
		}
		if _, err := h.decoder.next(&wire.Reader{Data: payload[at.within():]}); err != nil {
			return nil, err
		}
		if f := &h.decoder.finish; f.ID == id {
			f.Value = slices.Clone(f.Value)
			return f, nil
		}
	}
	return nil, nil
}

// search returns the first entry that is not below key. IDs are hashes, so the
// key itself says nearly where that is, which saves most of the cache misses.
func (h *History) search(key uint64) int {
	n := len(h.finished)
	if n == 0 {
		return 0
	}
	low, from := 0, uint64(0)
	for range 3 { // each step leaves about the square root of the distance
		low = min(max(low+int((float64(key)-float64(from))/(1<<64)*float64(n)), 0), n-1)
		from = h.finished[low].prefix
	}
	high := low
	for step := 4; low > 0 && h.finished[low-1].prefix >= key; step *= 4 {
		low, high = max(low-step, 0), low
	}
	for step := 4; high < n && h.finished[high].prefix < key; step *= 4 {
		low, high = high, min(high+step, n)
	}
	i, _ := slices.BinarySearchFunc(h.finished[low:high], key, func(e indexEntry, key uint64) int {
		return cmp.Compare(e.prefix, key)
	})
	return low + i
}

func (h *History) frame(offset int64) ([]byte, error) {
	if payload, ok := h.cache[offset]; ok {
		return payload, nil
	}
	payload, err := readFrame(h.folder.journal, offset, new([2][]byte))
	if err != nil {
		return nil, err
	}
	for other, evicted := range h.cache {
		if h.cached+len(payload) <= cacheBytes {
			break
		}
		delete(h.cache, other)
		h.cached -= len(evicted)
	}
	h.cache[offset] = payload
	h.cached += len(payload)
	return payload, nil
}
