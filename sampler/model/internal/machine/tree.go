package machine

// A Tree adds the sums of consecutive chunks in one fixed order, whoever holds which: pairwise, up a
// binary tree over the chunks' numbers. Its state is a flat list of the largest whole subtrees so far,
// each as its first chunk, its number of chunks, and Width sums.
type Tree struct{ Width int }

const label = 2

// Push adds the sums of the chunk that comes next after those in the list.
func (t Tree) Push(list []float64, chunk int, sums []float64) []float64 {
	return t.push(list, float64(chunk), 1, sums)
}

// Merge joins the lists of two adjacent ranges of chunks. It is associative to the last bit.
func (t Tree) Merge(left, right []float64) []float64 {
	for ; len(right) > 0; right = right[label+t.Width:] {
		left = t.push(left, right[0], right[1], right[label:label+t.Width])
	}
	return left
}

func (t Tree) push(list []float64, first, count float64, sums []float64) []float64 {
	size, inPlace := label+t.Width, false
	for len(list) >= size {
		top := list[len(list)-size:]
		if top[1] != count || int(top[0])%int(2*count) != 0 {
			break
		}
		add(top[label:], sums)
		top[1] *= 2
		first, count, sums, inPlace = top[0], top[1], top[label:], true
		list = list[:len(list)-size]
	}
	if inPlace {
		return list[:len(list)+size]
	}
	return append(append(list, first, count), sums...)
}

// Total sets dst to the sums of a whole list.
func (t Tree) Total(dst, list []float64) {
	clear(dst)
	for end := len(list); end > 0; end -= label + t.Width {
		add(dst, list[end-t.Width:end])
	}
}

func add(dst, x []float64) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] += v
	}
}
