package comm

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
)

var collectiveNames = map[int]string{
	tagBarrier: "Barrier", tagBroadcast: "Broadcast", tagGather: "Gather", tagAllreduce: "Allreduce",
}

// collect receives a peer's part of a collective, and checks that it is the same one.
func (c *Comm) collect(from, tag int) ([]byte, error) {
	m, err := c.receive(from, tagCollective)
	if err == nil && m.Tag != tag {
		err = fmt.Errorf("comm: rank %d called %s while rank %d called %s", c.rank, collectiveNames[tag], from, collectiveNames[m.Tag])
	}
	return m.Data, err
}

// Barrier returns once every member has called it.
func (c *Comm) Barrier() error {
	for n, step := c.Size(), 1; step < n; step *= 2 {
		c.send((c.rank+step)%n, tagBarrier, nil)
		if _, err := c.collect((c.rank-step+n)%n, tagBarrier); err != nil {
			return err
		}
	}
	return nil
}

// Broadcast returns root's data on every member.
func (c *Comm) Broadcast(root int, data []byte) ([]byte, error) {
	if err := c.checkRank(root); err != nil {
		return nil, err
	}
	n := c.Size()
	place := (c.rank - root + n) % n // in a binomial tree
	reach := 1 << bits.Len(uint(n-1))
	if place != 0 {
		reach = place & -place
		var err error
		if data, err = c.collect((c.rank-reach+n)%n, tagBroadcast); err != nil {
			return nil, err
		}
	}
	for step := reach / 2; step > 0; step /= 2 {
		if place+step < n {
			c.send((c.rank+step)%n, tagBroadcast, data)
		}
	}
	return data, nil
}

// Gather returns every member's data, in rank order, on root, and nil elsewhere.
func (c *Comm) Gather(root int, data []byte) ([][]byte, error) {
	if err := c.checkRank(root); err != nil {
		return nil, err
	}
	if c.rank != root {
		c.send(root, tagGather, data)
		return nil, nil
	}
	parts := make([][]byte, c.Size())
	for from := range parts {
		var err error
		if from == root {
			parts[from] = data
		} else if parts[from], err = c.collect(from, tagGather); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// allgather returns every member's data on every member.
func (c *Comm) allgather(data []byte) ([][]byte, error) {
	parts, err := c.Gather(0, data)
	if err != nil {
		return nil, err
	}
	var packed []byte
	for _, part := range parts {
		packed = append(binary.AppendUvarint(packed, uint64(len(part))), part...)
	}
	if packed, err = c.Broadcast(0, packed); err != nil {
		return nil, err
	}
	parts = make([][]byte, c.Size())
	for i := range parts {
		length, n := binary.Uvarint(packed)
		parts[i], packed = packed[n:n+int(length)], packed[n+int(length):]
	}
	return parts, nil
}

// Split is a collective that makes one communicator for each color, ordered by
// key and then by rank. A member that passes a negative color gets nil.
func (c *Comm) Split(color, key int) (*Comm, error) {
	parts, err := c.allgather(binary.AppendVarint(binary.AppendVarint(nil, int64(color)), int64(key)))
	if err != nil {
		return nil, err
	}
	c.self.mu.Lock()
	c.inbox().splits++
	id := derive(c.id, bySplit, c.inbox().splits)
	c.self.mu.Unlock()
	if color < 0 {
		return nil, nil
	}
	var ranks []int
	keys := make([]int64, len(parts))
	for rank, part := range parts {
		if theirs, n := binary.Varint(part); theirs == int64(color) {
			keys[rank], _ = binary.Varint(part[n:])
			ranks = append(ranks, rank)
		}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	return c.subset(id, ranks), nil
}
