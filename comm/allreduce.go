package comm

import (
	"fmt"
	"math/bits"
	"unsafe"
)

// Op is how Allreduce combines two numbers.
type Op int

const (
	Sum Op = iota
	Min
	Max
)

// Allreduce replaces each of values with its sum, minimum or maximum over the
// members, who must pass the same number of them. All get the same bits.
func (c *Comm) Allreduce(values []float64, op Op) error {
	if op < Sum || op > Max {
		return fmt.Errorf("comm: Allreduce has no operation %d", op)
	}
	// A mismatch leaves a result longer than anyone's input, so that every member
	// learns of it.
	result, err := c.AllreduceFunc(values, func(left, right []float64) []float64 {
		if len(left) != len(right) {
			return make([]float64, max(len(left), len(right))+1)
		}
		op.apply(left, right)
		return left
	})
	if err != nil {
		return err
	}
	if len(result) != len(values) {
		return fmt.Errorf("comm: rank %d passed %d values to Allreduce, and another rank a different number", c.rank, len(values))
	}
	copy(values, result)
	return nil
}

func (op Op) apply(left, right []float64) {
	for i, x := range right {
		switch op {
		case Sum:
			left[i] += x
		case Min:
			left[i] = min(left[i], x)
		case Max:
			left[i] = max(left[i], x)
		}
	}
}

// AllreduceFunc merges the members' values, whose lengths may differ, and returns
// the same bits to all. merge must be associative and deterministic; left always
// comes from the ranks just below those of right. It may overwrite and return
// either argument, and values may be one of them.
func (c *Comm) AllreduceFunc(values []float64, merge func(left, right []float64) []float64) ([]float64, error) {
	// Recursive doubling needs a power of two. To get one, the lowest ranks pair up
	// and the odd rank of each pair stands for both.
	n := c.Size()
	places := 1 << (bits.Len(uint(n)) - 1)
	pairs := n - places
	place, paired := c.rank-pairs, c.rank < 2*pairs
	if paired {
		if c.rank%2 == 0 {
			c.send(c.rank+1, tagAllreduce, asBytes(values))
			return c.collectFloats(c.rank + 1)
		}
		left, err := c.collectFloats(c.rank - 1)
		if err != nil {
			return nil, err
		}
		place, values = c.rank/2, merge(left, values)
	}
	for step := 1; step < places; step *= 2 {
		other := place ^ step
		peer := min(2*other+1, other+pairs)
		c.send(peer, tagAllreduce, asBytes(values))
		theirs, err := c.collectFloats(peer)
		if err != nil {
			return nil, err
		}
		if peer < c.rank {
			values = merge(theirs, values)
		} else {
			values = merge(values, theirs)
		}
	}
	if paired {
		c.send(c.rank-1, tagAllreduce, asBytes(values))
	}
	return values, nil
}

func (c *Comm) collectFloats(from int) ([]float64, error) {
	data, err := c.collect(from, tagAllreduce)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	return unsafe.Slice((*float64)(unsafe.Pointer(&data[0])), len(data)/8), nil
}

func asBytes(values []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
