package sampler

import (
	"math"
	"slices"
)

type phase int

const (
	fitting     phase = iota // trees, with a new metric after each window
	tuningGlide              // the metric is fixed; find the fewest steps for a glide
	tuningTree               // the metric is fixed; settle the step size
	sampling
)

// windows are the lengths of the fitting windows. Each fit uses the last two.
var windows = [...]int{10, 10, 15, 25, 40, 60, 90}

const (
	maxFitting    = 1200 // transitions
	glideTrial    = 50   // transitions that a glide must get through
	treeTrial     = 100
	maxGlideSteps = 24
	maxRepeats    = 8
	repeatBudget  = 400 // leapfrog steps a draw, past which transitions are not repeated
	earlyDepth    = 7   // deep trees are wasted on a metric that is about to change
)

// warmup is the state of adaptation.
type warmup struct {
	Phase            phase
	Level            int // index in windows
	Draws, Gradients [][]float64
	Window           tally
	// The previous window's results.
	LogDensity, Misfit float64
	GlideFailed        bool
}

// tally sums over the transitions of one window.
type tally struct {
	Count, Leapfrogs            int
	LogDensity, Refusals, Steps float64
}

// adapt learns from a warm-up transition.
func (c *Chain) adapt(t transition) {
	s, w := &c.state, &c.state.Warmup
	w.Window.Count++
	w.Window.Leapfrogs += t.leapfrogs
	w.Window.LogDensity += c.z.logDensity
	w.Window.Refusals += 1 - t.accept
	w.Window.Steps += math.Log(s.Step.Size)
	if w.Phase == tuningGlide {
		c.tuneGlide()
	} else {
		s.Step.update(t, s.Settings.treeAccept())
		w.Draws, w.Gradients = append(w.Draws, slices.Clone(c.z.x)), append(w.Gradients, slices.Clone(c.z.grad))
		if w.Phase == fitting && (w.Window.Count >= windows[w.Level] || c.mustStopFitting()) {
			c.endWindow()
		}
	}
	s.noteRunaways(c.z.x)
	if s.Iteration == s.Settings.Warmup || s.Settings.Warmup == 0 && c.tuned() {
		c.finishWarmup()
	}
}

// mustStopFitting reports whether the rest of warm-up is needed for the step size.
func (c *Chain) mustStopFitting() bool {
	if n := c.state.Settings.Warmup; n > 0 {
		return c.state.Iteration >= n-min(n/3, treeTrial+n/10)
	}
	return c.state.Iteration >= maxFitting
}

func (c *Chain) tuned() bool {
	w := &c.state.Warmup
	return len(c.state.Runaway) > 0 ||
		w.Phase == tuningGlide && w.Window.Count >= glideTrial || w.Phase == tuningTree && w.Window.Count >= treeTrial
}

// endWindow refits, and decides what comes next.
func (c *Chain) endWindow() {
	s, w := &c.state, &c.state.Warmup
	before, moved, drifting := w.Misfit, w.Window.Refusals < float64(w.Window.Count)/2, false
	if w.Window.Count >= windows[0] { // a set warm-up may cut the last window short
		drifting = c.refit()
	}
	last := w.Level == len(windows)-1
	mayStop := s.Settings.Warmup == 0 || c.mustStopFitting()
	switch {
	case mayStop && moved && !drifting && c.mayGlide():
		c.enter(tuningGlide)
	case c.mustStopFitting() || mayStop && last && !(w.Misfit < before/3):
		c.enter(tuningTree)
	case !last && (!drifting || s.Iteration > maxFitting/3):
		w.Level++
	}
	w.Window = tally{}
}

// refit judges the metric on the window's draws, which it has not seen, and then
// fits the shape and the metric again. It reports whether the chain is still on
// its way to the posterior's bulk.
func (c *Chain) refit() (drifting bool) {
	s, w := &c.state, &c.state.Warmup
	c.lookAhead()
	recent := len(w.Draws) - w.Window.Count
	w.Misfit = newCloud(s.Metric, w.Draws[recent:], w.Gradients[recent:]).misfit()
	logDensity := w.Window.LogDensity / float64(w.Window.Count)
	// At equilibrium a Gaussian's log density has the standard deviation √(d/2).
	drifting = math.Abs(logDensity-w.LogDensity) > 2+2*math.Sqrt(float64(len(c.z.x))/2)
	w.LogDensity = logDensity
	from := 0
	if drifting {
		from = recent
	}
	if s.Iteration < maxFitting/2 && !c.mustStopFitting() && w.Misfit > 0.05 && c.reshape(from) {
		w.Misfit, w.Level = math.Inf(1), min(w.Level, 3)
	}
	c.setMetric(fitMetric(s.Metric, w.Draws[from:], w.Gradients[from:]))
	w.Draws, w.Gradients = slices.Clone(w.Draws[recent:]), slices.Clone(w.Gradients[recent:])
	s.Step.Age = min(s.Step.Age, 10)
	if !(w.Misfit < 10) {
		s.Step.restart(&c.dynamics, &c.z, &c.spare)
	}
	return drifting
}

// mayGlide reports whether the posterior looks nearly Gaussian. A ridge that took
// many bends is not straight at its ends, whatever the window's draws show.
func (c *Chain) mayGlide() bool {
	w := &c.state.Warmup
	return !w.GlideFailed && len(c.state.Shape.Bends) <= maxBends/2 && w.Misfit < gaussianMisfit(w.Level, len(c.z.x))
}

// gaussianMisfit is the misfit below which the posterior counts as nearly
// Gaussian. A short window must show more to be believed, and the worst of many
// directions is allowed more than the worst of a few.
func gaussianMisfit(level, d int) float64 {
	return [len(windows)]float64{0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4}[level] * clamp(math.Sqrt(float64(d)/10), 1, 6)
}

func (c *Chain) enter(p phase) {
	s, w := &c.state, &c.state.Warmup
	w.Phase, w.Window, s.GlideSteps = p, tally{}, 0
	if p == tuningGlide {
		s.GlideSteps = max(1, int(glideAngle(len(c.z.x))/s.Step.Size/1.5))
		if len(s.Shape.Bends) > 0 { // a polynomial fits worst in the tails, which a trial seldom sees
			s.GlideSteps = min(max(s.GlideSteps, 3), 1<<s.Settings.maxDepth()-1)
		}
	}
}

// tuneGlide takes more and shorter steps as soon as a trial is sure to miss its
// acceptance, and goes back to trees if that does not help.
func (c *Chain) tuneGlide() {
	s, w := &c.state, &c.state.Warmup
	allowed := 1 - max(s.Settings.TargetAccept, glideAccept(len(c.z.x)))
	if w.Window.Refusals <= allowed*float64(max(glideTrial, w.Window.Count)) {
		return
	}
	w.Window = tally{}
	s.GlideSteps += 1 + s.GlideSteps/4
	if s.GlideSteps > maxGlideSteps || s.GlideSteps >= 1<<s.Settings.maxDepth() {
		w.GlideFailed = true
		c.enter(fitting)
	}
}

func (c *Chain) finishWarmup() {
	s, w := &c.state, &c.state.Warmup
	if n := float64(w.Window.Count); w.Phase == tuningTree && n >= 10 && len(s.Runaway) == 0 {
		s.Step.Size = math.Exp(w.Window.Steps / n)
		affordable := repeatBudget * w.Window.Count / w.Window.Leapfrogs
		s.Repeats = max(1, min(repeatsNeeded(w.Draws), affordable, maxRepeats))
	}
	s.Careful = s.GlideSteps > 0 && (len(s.Shape.Bends) > 0 || w.Window.Count < glideTrial || w.Window.Refusals > 0.025*float64(w.Window.Count))
	s.Warmups = s.Iteration
	*w = warmup{Phase: sampling}
}

// repeatsNeeded is the number of trees after which the slowest coordinate has
// mostly forgotten where it was. It is at least two, since one tree leaves even a
// Gaussian's squares correlated enough for R-hat to fail by chance, and three
// where there are many coordinates to fail.
func repeatsNeeded(draws [][]float64) int {
	center := mean(draws)
	square, lagged := make([]float64, len(center)), make([]float64, len(center))
	const lag = 2
	for i, x := range draws[lag:] {
		for j, m := range center {
			square[j] += (x[j] - m) * (x[j] - m)
			lagged[j] += (x[j] - m) * (draws[i][j] - m)
		}
	}
	worst := 0.0
	for j, s := range square {
		if s > 0 {
			worst = max(worst, lagged[j]/s)
		}
	}
	chance := math.Sqrt(3 * math.Log(float64(len(center))) / float64(len(draws)))
	worst = clamp(worst-chance*(1-worst*worst), 0.01, 0.99)
	least := 2
	if len(center) > 50 {
		least = 3
	}
	return max(least, int(math.Ceil(lag*math.Log(0.1)/math.Log(worst))))
}
