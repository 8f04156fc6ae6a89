package sampler

import (
	"math"
)

// span is a run of consecutive points on a trajectory.
type span struct {
	first, last, sum []float64 // momenta
	pick             point     // drawn in proportion to weight
	logWeight        float64
}

func newSpan(d int) *span {
	return &span{first: make([]float64, d), last: make([]float64, d), sum: make([]float64, d), pick: newPoint(d)}
}

func (s *span) begin(z *point, logWeight float64) {
	copy(s.first, z.p)
	copy(s.last, z.p)
	copy(s.sum, z.p)
	s.pick.set(z)
	s.logWeight = logWeight
}

// join appends next, and reports whether the trajectory has turned back: over
// the whole, or over either part with the nearest point of the other.
func (s *span) join(next *span) (turned bool) {
	var whole0, whole1, left0, left1, right0, right1 float64
	n := len(s.sum)
	a0, a1, b0, b1, sumB := s.first[:n], s.last[:n], next.first[:n], next.last[:n], next.sum[:n]
	for i, sumA := range s.sum {
		whole, left, right := sumA+sumB[i], sumA+b0[i], a1[i]+sumB[i]
		whole0 += whole * a0[i]
		whole1 += whole * b1[i]
		left0 += left * a0[i]
		left1 += left * b0[i]
		right0 += right * a1[i]
		right1 += right * b1[i]
		s.sum[i] = whole
	}
	s.last, next.last = next.last, s.last
	s.logWeight = max(s.logWeight, next.logWeight) + math.Log1p(math.Exp(-math.Abs(s.logWeight-next.logWeight)))
	return whole0 <= 0 || whole1 <= 0 || left0 <= 0 || left1 <= 0 || right0 <= 0 || right1 <= 0
}

// tree makes multinomial NUTS transitions. It reuses one span for each depth.
type tree struct {
	*dynamics
	ends         [2]point
	whole, fresh *span
	spare        []*span
	stats        transition
}

func newTree(h *dynamics, d int) *tree {
	return &tree{dynamics: h, ends: [2]point{newPoint(d), newPoint(d)}, whole: newSpan(d), fresh: newSpan(d)}
}

// grow doubles a trajectory through z until it turns, and moves z to a point on it.
func (t *tree) grow(z *point, s stride, maxDepth int) transition {
	t.refresh(z)
	t.stats = transition{energy: z.energy()}
	t.ends[0].set(z)
	t.ends[1].set(z)
	t.whole.begin(z, 0)
	for side := 0; t.stats.depth < maxDepth; {
		if t.rng.Uint64()&1 == 0 {
			side, s = 1-side, s.reversed()
			t.whole.first, t.whole.last = t.whole.last, t.whole.first
		}
		if !t.build(t.fresh, &t.ends[side], s, t.stats.depth) {
			break
		}
		t.stats.depth++
		t.prefer(t.whole, t.fresh, t.fresh.logWeight-t.whole.logWeight) // favours the newer half
		if t.whole.join(t.fresh) {
			break
		}
	}
	*z, t.whole.pick = t.whole.pick, *z
	t.stats.energy = z.energy()
	t.stats.accept /= float64(t.stats.leapfrogs)
	return t.stats
}

// build fills out with the 2^depth points beyond end. It reports false if they
// diverge or turn.
func (t *tree) build(out *span, end *point, s stride, depth int) bool {
	if depth == 0 {
		t.leapfrog(end, end, s)
		gain := t.stats.energy - end.energy()
		t.stats.leapfrogs++
		t.stats.accept += math.Exp(min(0, gain))
		t.stats.divergent = gain < -divergentError
		out.begin(end, gain)
		return !t.stats.divergent
	}
	for len(t.spare) < depth {
		t.spare = append(t.spare, newSpan(len(end.x)))
	}
	next := t.spare[depth-1]
	if !t.build(out, end, s, depth-1) || !t.build(next, end, s, depth-1) {
		return false
	}
	turned := out.join(next)
	t.prefer(out, next, next.logWeight-out.logWeight)
	return !turned
}

// prefer gives s the pick of other, with the given log probability.
func (t *tree) prefer(s, other *span, logChance float64) {
	if logChance >= 0 || t.rng.ExpFloat64() > -logChance {
		s.pick, other.pick = other.pick, s.pick
	}
}
