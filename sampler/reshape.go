package sampler

import "slices"

// shape is the changes of variables that a chain has learnt, for what no metric
// can straighten. The chain moves in inner coordinates, and the density takes
// outer ones. Models with families get centrings, and the others bends.
type shape struct {
	Centrings []centring // these commute
	Bends     []bend     // outermost first
}

// reshaped is a density seen from the inside of a shape.
type reshaped struct {
	Density
	*shape
	x []float64
}

// outer returns the density's own point for an inner one, and the log Jacobian.
func (r *reshaped) outer(inner []float64) (x []float64, logJacobian float64) {
	if len(r.Centrings)+len(r.Bends) == 0 {
		return inner, 0
	}
	r.x = append(r.x[:0], inner...)
	for _, b := range slices.Backward(r.Bends) {
		b.shift(r.x, 1)
	}
	for _, c := range r.Centrings {
		c.rescale(r.x, inner[c.Scale])
		logJacobian += c.logJacobian(inner)
	}
	return r.x, logJacobian
}

func (r *reshaped) LogDensity(inner, grad []float64) (float64, error) {
	x, logJacobian := r.outer(inner)
	value, err := r.Density.LogDensity(x, grad)
	if grad != nil {
		for _, c := range r.Centrings {
			c.rescale(grad, inner[c.Scale])
		}
		for _, c := range r.Centrings {
			c.addScaleGradient(inner, grad)
		}
		for _, b := range r.Bends {
			b.moveInwards(x, grad)
		}
	}
	return value + logJacobian, err
}

// reshape fits the shape to the window's draws from the given one on, and
// reports whether it changed.
func (c *Chain) reshape(from int) (changed bool) {
	s, w := &c.state, &c.state.Warmup
	for _, f := range s.Settings.Families {
		changed = c.recentre(f, from) || changed
	}
	if changed {
		s.Metric = Metric{Scale: s.Metric.Scale} // its correlations were those of the old coordinates
	}
	if d := len(c.z.x); len(s.Settings.Families) > 0 || d > bendLimit || len(w.Draws)-from < max(35, 4*d) {
		return changed
	}
	for k, stretch := range s.Metric.Stretch {
		if stretch > thinRidge || len(s.Shape.Bends) == maxBends {
			break
		}
		if b, ok := fitBend(s.Metric, k, w.Draws[from:], w.Gradients[from:]); ok {
			c.moveInwards(b.moveInwards)
			s.Shape.Bends, changed = append(s.Shape.Bends, b), true
		}
	}
	return changed
}

func (c *Chain) recentre(f Family, from int) bool {
	shape, w := &c.state.Shape, &c.state.Warmup
	change, ok := fitCentring(f, w.Draws[from:], w.Gradients[from:])
	i := slices.IndexFunc(shape.Centrings, func(c centring) bool { return c.Family == f })
	// Centring opens a funnel at small scales, so it takes strong data to begin.
	if !ok || i < 0 && change.Deviations > -0.6 && change.Deviations < 0.1 {
		return false
	}
	if i >= 0 { // start afresh, so that the origin follows the chain
		old := shape.Centrings[i]
		c.moveInwards(old.inverse().moveInwards)
		change.Deviations, change.Location = change.Deviations+old.Deviations, change.Location+old.Location
		shape.Centrings = slices.Delete(shape.Centrings, i, i+1)
	}
	c.moveInwards(change.moveInwards)
	shape.Centrings = append(shape.Centrings, change)
	return true
}

// moveInwards takes the chain and its window's draws into new coordinates.
func (c *Chain) moveInwards(move func(x, grad []float64) (logJacobian float64)) {
	w := &c.state.Warmup
	for k := range w.Draws { // snapshots share the old rows
		w.Draws[k], w.Gradients[k] = slices.Clone(w.Draws[k]), slices.Clone(w.Gradients[k])
		move(w.Draws[k], w.Gradients[k])
	}
	c.z.logDensity += move(c.z.x, c.z.grad)
}
