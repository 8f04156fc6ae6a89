package sampler

import "math"

// maxTreeStep lets three steps pass half a turn, where a Gaussian's tree ends.
const maxTreeStep = 1.1

// stepSizer steers the step size to a target acceptance by stochastic
// approximation. Dual averaging swings widely after each restart, and with
// windows this short its small steps would cost most of warm-up's gradients.
type stepSizer struct {
	Size float64
	Age  int // updates since the metric last changed much
}

func (s *stepSizer) update(t transition, target float64) {
	miss := t.accept - target
	if t.divergent {
		miss = -1
	}
	s.Age++
	gain := 0.4 / math.Sqrt(1-target) / math.Pow(float64(s.Age+1), 0.6)
	s.Size = clamp(s.Size*math.Exp(max(gain*miss, -1)), 1e-100, maxTreeStep)
}

// restart finds, within a factor of two, the largest step from z that is likely
// to be accepted.
func (s *stepSizer) restart(h *dynamics, z, end *point) {
	h.refresh(z)
	s.Size, s.Age = maxTreeStep, 0
	for shrink := 2.0; s.Size > 1e-100; shrink *= 1.1 {
		h.leapfrog(end, z, tunedStride(s.Size))
		if math.Abs(end.energy()-z.energy()) < 0.5 {
			return
		}
		s.Size /= shrink
	}
}

// glideAngle is how far a glide turns a Gaussian of d coordinates. Past a quarter
// turn successive draws are anticorrelated, which sharpens means but blunts
// variances, and the more coordinates there are the less of that R-hat forgives.
func glideAngle(d int) float64 { return max(math.Pi/2, 2.15-0.065*math.Log(float64(d)+2)) }

// glideAccept is the least acceptance at which a glide's draws are as good as independent.
func glideAccept(d int) float64 { return clamp(0.87+0.011*math.Log(float64(d)), 0.92, 0.96) }
