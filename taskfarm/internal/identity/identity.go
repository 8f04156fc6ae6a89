// Package identity gives tasks their IDs.
//
// Two equal inputs are two tasks, so an ID depends on how often its input came
// before, and every input must be remembered. That takes about 13 bytes each.
package identity

import (
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Seed returns the value that keeps one function's IDs apart from another's.
func Seed(function string) uint64 { return xxh3.HashString(function) }

// Of returns the ID of an input's first occurrence.
func Of(seed uint64, input []byte) (id rundir.ID) {
	hash := xxh3.Hash128Seed(input, seed)
	binary.BigEndian.PutUint64(id[:8], hash.Hi)
	binary.BigEndian.PutUint64(id[8:], hash.Lo)
	return id
}

// A Counter tells repeated inputs apart. The zero value has seen none.
//
// It remembers 64 bits of each. If two inputs share them, the later one counts
// as a repeat, and still gets an ID of its own.
type Counter struct {
	// Shards grow one at a time, so that growing never doubles the memory.
	shards  [16]shard
	repeats map[uint64]uint64
	touched uint64 // keeps the compiler from dropping the early reads
}

func (c *Counter) locate(first rundir.ID) (*shard, uint64) {
	return &c.shards[int(first[8])%len(c.shards)], binary.LittleEndian.Uint64(first[:]) | 1 // zero marks a free slot
}

// Reserve makes room for n more inputs at once.
func (c *Counter) Reserve(n int) {
	for i := range c.shards {
		s := &c.shards[i]
		if need := s.used + n/len(c.shards); need > s.limit() {
			s.grow(need * 3 / 2)
		}
	}
}

// NextAll replaces each of ids with Next of it.
func (c *Counter) NextAll(ids []rundir.ID) {
	for part := range slices.Chunk(ids, 256) {
		// In a loop without branches, the waits for memory overlap.
		var sum uint64
		for _, id := range part {
			if s, key := c.locate(id); len(s.slots) > 0 {
				sum += s.slots[s.home(key)]
			}
		}
		c.touched = sum
		for i := range part {
			part[i] = c.Next(part[i])
		}
	}
}

// Next turns what Of returned into the ID of this occurrence.
func (c *Counter) Next(first rundir.ID) rundir.ID {
	s, key := c.locate(first)
	if s.insert(key) {
		return first
	}
	if c.repeats == nil {
		c.repeats = map[uint64]uint64{}
	}
	c.repeats[key]++
	return Of(c.repeats[key], first[:])
}

// A shard is an open-addressed set.
type shard struct {
	slots   []uint64
	used    int
	mapping *mapping
}

func (s *shard) limit() int { return len(s.slots) / 4 * 3 }

func (s *shard) home(key uint64) int {
	at, _ := bits.Mul64(key, uint64(len(s.slots)))
	return int(at)
}

// insert reports whether key is new.
func (s *shard) insert(key uint64) bool {
	if s.used >= s.limit() {
		s.grow(40)
	}
	for i := s.home(key); ; i++ {
		if i == len(s.slots) {
			i = 0
		}
		switch s.slots[i] {
		case key:
			return false
		case 0:
			s.slots[i] = key
			s.used++
			return true
		}
	}
}

func (s *shard) grow(atLeast int) {
	old := *s
	*s = newShard(max(len(old.slots)*3/2, atLeast))
	for _, key := range old.slots {
		if key != 0 {
			s.insert(key)
		}
	}
	if old.mapping != nil {
		old.mapping.cleanup.Stop()
		unmap(old.mapping.memory)
	}
}

// Large shards live outside the Go heap. Inside, the collector would let as
// much garbage again pile up before it ran.
type mapping struct {
	memory  []byte
	cleanup runtime.Cleanup
}

func newShard(slots int) shard {
	if slots >= 1<<14 {
		memory, err := syscall.Mmap(-1, 0, 8*slots, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err == nil {
			preferHugePages(memory)
			m := &mapping{memory: memory}
			m.cleanup = runtime.AddCleanup(m, unmap, memory)
			return shard{slots: unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), slots), mapping: m}
		}
	}
	return shard{slots: make([]uint64, slots)}
}

func unmap(memory []byte) { _ = syscall.Munmap(memory) } // it fails only on memory that is not mapped
