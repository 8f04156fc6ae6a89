package sampler

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// DefaultMaxDepth bounds a tree at 1,023 leapfrog steps.
	DefaultMaxDepth = 10
	// DefaultTargetAccept is the mean acceptance that a tree's step size is tuned to.
	DefaultTargetAccept = 0.9
	// RetryTargetAccept is the target for a second try after too many divergences.
	RetryTargetAccept = 0.97
)

// Settings control one chain. The zero value asks for the defaults.
type Settings struct {
	Warmup       int     // iterations; 0 ends warm-up when adaptation has settled
	TargetAccept float64 // between 0 and 1
	MaxDepth     int     // at most 30
	Seed         uint64
	Families     []Family // multilevel structure, if any is known; no scale may lie in a family
	Chain        int      // chains with one seed and different numbers are independent
}

func (s Settings) treeAccept() float64 { return cmp.Or(s.TargetAccept, DefaultTargetAccept) }
func (s Settings) maxDepth() int       { return cmp.Or(s.MaxDepth, DefaultMaxDepth) }

func (s Settings) check(d int) error {
	for _, f := range s.Families {
		holdsScale := func(g Family) bool { return g.Scale >= f.First && g.Scale < f.First+f.Count }
		overlaps := func(g Family) bool {
			return g.First < f.First+f.Count && f.First < g.First+g.Count && (g.First != f.First || g.Count != f.Count)
		}
		if f.Count < 1 || f.First < 0 || f.First+f.Count > d || f.Scale < 0 || f.Scale >= d ||
			slices.ContainsFunc(s.Families, holdsScale) || slices.ContainsFunc(s.Families, overlaps) {
			return fmt.Errorf("family %+v lies outside the %d coordinates, holds a scale, or overlaps part of another", f, d)
		}
	}
	switch {
	case s.Warmup < 0:
		return fmt.Errorf("warm-up is %d iterations: it cannot be negative", s.Warmup)
	case !(s.TargetAccept >= 0 && s.TargetAccept < 1):
		return fmt.Errorf("target acceptance is %g: it must lie between 0 and 1", s.TargetAccept)
	case s.MaxDepth < 0 || s.MaxDepth > 30:
		return fmt.Errorf("maximum tree depth is %d: it must lie between 1 and 30", s.MaxDepth)
	}
	return nil
}

// Draw is one iteration's position, with Stan's statistics. Where a draw takes
// several transitions, Leapfrogs is their sum, AcceptStat their mean, TreeDepth
// their greatest, and Divergent says whether any diverged.
type Draw struct {
	X                                        []float64 // unconstrained; valid until the next Step
	Warmup                                   bool
	LogDensity, AcceptStat, StepSize, Energy float64
	TreeDepth, Leapfrogs                     int
	Divergent                                bool
}

// State is everything a chain knows, as plain data to store and give to [Resume].
type State struct {
	Settings                      Settings
	X, Gradient                   []float64
	LogDensity                    float64
	Iteration, Warmups, Gradients int
	Metric                        Metric
	Shape                         shape // X, Gradient and Metric are in its inner coordinates
	Step                          stepSizer
	GlideSteps                    int  // 0 for trees
	Careful                       bool // every carefulPeriod-th glide takes shorter steps
	Repeats                       int  // transitions in a draw
	Warmup                        warmup
	Bounds                        []float64 // magnitudes past which a coordinate has run away
	Runaway                       []int
}

func (s State) clone() State {
	s.X, s.Gradient, s.Runaway = slices.Clone(s.X), slices.Clone(s.Gradient), slices.Clone(s.Runaway)
	s.Shape = shape{slices.Clone(s.Shape.Centrings), slices.Clone(s.Shape.Bends)}
	s.Warmup.Draws, s.Warmup.Gradients = slices.Clone(s.Warmup.Draws), slices.Clone(s.Warmup.Gradients)
	return s
}

// Chain is a Markov chain that its caller steps. It is not safe for concurrent use.
type Chain struct {
	dynamics
	state    State
	view     reshaped
	source   rand.PCG
	tree     *tree
	z, spare point
}

// NewChain begins a chain at an over-dispersed point around the start.
func NewChain(d Density, start Start, settings Settings) (*Chain, error) {
	state := State{Settings: settings, X: start.Center, Gradient: start.Center, Metric: start.Metric, Repeats: 1}
	state.Warmup.LogDensity = math.Inf(-1)
	c, err := Resume(d, state)
	if err != nil {
		return nil, err
	}
	c.state.Bounds = runawayBounds(start)
	reseed(&c.source, settings.Seed, settings.Chain, 0)
	if !c.disperse() {
		return nil, cmp.Or(c.err, ErrNoFinitePoint)
	}
	c.state.Warmup.LogDensity = c.z.logDensity
	c.setMetric(start.Metric)
	c.state.Step.restart(&c.dynamics, &c.z, &c.spare)
	return c, c.err
}

// disperse moves away from the centre by more than the metric's spread, or by
// less where the density falls much faster than the metric expects.
func (c *Chain) disperse() bool {
	d := float64(len(c.z.x))
	c.z.logDensity = c.at(c.z.x, c.z.grad)
	spread := min(2, 1+3/math.Sqrt(d))
	for range 40 {
		c.refresh(&c.z)
		c.metric.move(c.spare.x, c.z.x, spread, c.z.p, c.work)
		c.spare.logDensity = c.at(c.spare.x, c.spare.grad)
		if c.spare.logDensity > c.z.logDensity-10-2*d {
			c.z, c.spare = c.spare, c.z
			break
		}
		spread *= 0.7
	}
	return finite(c.z.logDensity)
}

// Resume continues from a state, and gives the draws that its chain would have given.
func Resume(d Density, state State) (*Chain, error) {
	n := d.Dim()
	if n == 0 {
		return nil, errNoParameters
	}
	if len(state.X) != n || len(state.Metric.Scale) != n {
		return nil, fmt.Errorf("the chain has %d coordinates but the density has %d", len(state.X), n)
	}
	if err := state.Settings.check(n); err != nil {
		return nil, err
	}
	c := &Chain{state: state.clone(), z: newPoint(n), spare: newPoint(n)}
	c.view = reshaped{Density: d, shape: &c.state.Shape}
	c.dynamics = dynamics{target: target{density: &c.view, calls: state.Gradients}, rng: rand.New(&c.source), work: make([]float64, n)}
	c.tree = newTree(&c.dynamics, n)
	copy(c.z.x, state.X)
	copy(c.z.grad, state.Gradient)
	c.z.logDensity = state.LogDensity
	c.setMetric(state.Metric)
	return c, nil
}

var errNoParameters = errors.New("the density has no parameters")

func (c *Chain) setMetric(m Metric) {
	c.metric, c.state.Metric = m, m
	m.whitenGradient(c.z.force, c.z.grad)
}

// carefulPeriod bounds how long a chain sticks in a skewed tail, where glides of
// the usual steps are nearly all refused.
const carefulPeriod = 6

// Step runs one iteration. Its only errors are the density's own, and they end the chain.
func (c *Chain) Step() (Draw, error) {
	s := &c.state
	s.Iteration++
	reseed(&c.source, s.Settings.Seed, s.Settings.Chain, s.Iteration)
	draw := Draw{Warmup: s.Warmup.Phase != sampling, StepSize: c.StepSize()}
	steps := s.GlideSteps
	if s.Careful && s.Iteration%carefulPeriod == 0 {
		steps = 2*steps + 1
		draw.StepSize = glideAngle(len(c.z.x)) / float64(steps)
	}
	var t transition
	for range s.Repeats {
		t = c.transition(draw.StepSize, steps)
		draw.AcceptStat += t.accept / float64(s.Repeats)
		draw.TreeDepth = max(draw.TreeDepth, t.depth)
		draw.Leapfrogs += t.leapfrogs
		draw.Divergent = draw.Divergent || t.divergent
	}
	if c.err == nil && draw.Warmup {
		c.adapt(t)
	}
	x, logJacobian := c.view.outer(c.z.x)
	draw.X, draw.LogDensity, draw.Energy = x, c.z.logDensity-logJacobian, t.energy
	return draw, c.err
}

func (c *Chain) transition(size float64, glideSteps int) transition {
	s := &c.state
	if glideSteps > 0 {
		return c.glide(&c.z, &c.spare, tunedStride(size), glideSteps)
	}
	depth := s.Settings.maxDepth()
	if len(s.Runaway) > 0 {
		depth = min(depth, 2) // the run has failed already, so end it soon
	} else if s.Warmup.Phase == fitting && s.Warmup.Level < 4 {
		depth = min(depth, earlyDepth)
	}
	return c.tree.grow(&c.z, tunedStride(size), depth)
}

// State returns a snapshot, which later steps leave alone.
func (c *Chain) State() State {
	s := c.state
	s.X, s.Gradient, s.LogDensity, s.Gradients = c.z.x, c.z.grad, c.z.logDensity, c.calls
	return s.clone()
}

// StepSize returns the usual size of a leapfrog step, which is fixed after warm-up.
func (c *Chain) StepSize() float64 {
	if n := c.state.GlideSteps; n > 0 {
		return glideAngle(len(c.z.x)) / float64(n)
	}
	return c.state.Step.Size
}

// Metric returns the inverse metric, which is fixed after warm-up. It is in the
// chain's own coordinates, which warm-up may have bent or recentred.
func (c *Chain) Metric() Metric { return c.metric }

// Warmups returns the number of warm-up iterations so far.
func (c *Chain) Warmups() int { return cmp.Or(c.state.Warmups, c.state.Iteration) }

// Gradients returns the number of evaluations of the density so far.
func (c *Chain) Gradients() int { return c.calls }

// Runaway lists the coordinates that ran off towards infinity during warm-up,
// as they do when the posterior is improper. If there are any, the draws are useless.
func (c *Chain) Runaway() []int { return slices.Clone(c.state.Runaway) }
