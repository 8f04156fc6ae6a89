package sampler

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	firstSearches = 6 // their starting points are stratified
	climbRounds   = 10
	scanPoints    = 96
)

// Search is one climb towards an optimum. Searches of one round are independent.
type Search struct {
	Seed  uint64
	Index int
	Best  *Optimum  // the best so far, if any; reaching it ends the search early
	From  []float64 // if set, the point to climb from
	Scan  []int     // coordinates along which to look from Best, in place of a prior draw
}

// Optimum is where a search ended. If it did not converge it is no mode, and X
// is a point from earlier in the climb. X is nil if no finite point was found.
type Optimum struct {
	X          []float64
	LogDensity float64
	LogMass    float64 // by Laplace's approximation, up to a constant
	Converged  bool
	Metric     Metric // inverse curvature
	Gradients  int    // evaluations spent
}

// Run climbs, in bounded effort.
func (s Search) Run(d Density, prior Prior) (Optimum, error) {
	if d.Dim() == 0 {
		return Optimum{}, errNoParameters
	}
	if prior == nil {
		prior = func(rng *rand.Rand, x []float64) {
			for i := range x {
				x[i] = 4*rng.Float64() - 2
			}
		}
	}
	design := newDesign(prior, d.Dim(), s.Seed)
	c := newClimber(d, Metric{Scale: design.spread()})
	c.rng = newRand(s.Seed, searchStream, s.Index)
	found := Optimum{LogDensity: math.Inf(-1), LogMass: math.Inf(-1)}
	if s.begin(c, prior, design) {
		found = c.converge(s.Best)
	}
	found.Gradients = c.calls
	return found, c.err
}

// begin places the climber at a finite point, if it can find one.
func (s Search) begin(c *climber, prior Prior, design design) bool {
	if s.From != nil && c.place(s.From) {
		return true
	}
	if len(s.Scan) > 0 && c.place(s.scan(c, prior)) {
		c.metric, c.measured = s.Best.Metric, true
		return true
	}
	if s.Index < firstSearches && c.place(design.stratum(s.Index)) {
		return true
	}
	x := make([]float64, len(c.z.x))
	for try := range 100 {
		prior(c.rng, x)
		if try%2 == 1 { // a vague prior's draws may all overflow
			shrink := math.Pow(0.8, float64(try))
			for i := range x {
				x[i] *= shrink
			}
		}
		if c.place(x) {
			return true
		}
	}
	return false
}

// scan returns the highest of many points that differ from the best optimum in
// one coordinate, by a prior draw or by a jump of 5 to 500 standard deviations.
// Climbing alone would seldom find a frequency's narrow peak.
func (s Search) scan(c *climber, prior Prior) []float64 {
	variances := s.Best.Metric.Variances()
	x, draw := slices.Clone(s.Best.X), make([]float64, len(s.Best.X))
	best, highest := slices.Clone(x), math.Inf(-1)
	for try := range scanPoints {
		j := s.Scan[try/3%len(s.Scan)]
		sd := math.Sqrt(variances[j])
		prior(c.rng, draw)
		x[j] = draw[j]
		if try%3 == 0 {
			x[j] = s.Best.X[j] + math.Copysign(5*sd*math.Pow(100, c.rng.Float64()), c.rng.NormFloat64())
		}
		// Until it has fallen well below the optimum, a point is only on its flank.
		z := (x[j] - s.Best.X[j]) / sd
		if value := c.at(x, nil); value > highest && s.Best.LogDensity-value < z*z/8 {
			highest = value
			copy(best, x)
		}
		x[j] = s.Best.X[j]
	}
	return best
}

// converge climbs and measures curvature by turns until it stands on a peak.
func (c *climber) converge(known *Optimum) Optimum {
	d := len(c.z.x)
	first, path, height := c.metric, [][]float64{slices.Clone(c.z.x)}, c.z.logDensity
	arrived := false
	visit := func() bool {
		if c.z.logDensity > height+float64(d)/2 {
			path, height = append(path, slices.Clone(c.z.x)), c.z.logDensity
		}
		arrived = known != nil && known.holds(&c.z)
		return !arrived
	}
	steps := min(25+2*d, 60)
	if d > denseLimit {
		steps = 100
	}
	last := c.optimum(false)
	for round := range climbRounds {
		level := c.climb(steps, visit)
		if arrived {
			return *known
		}
		concave := c.measure()
		if !concave && level {
			concave = c.measure()
		}
		now := c.optimum(true)
		gain := now.LogDensity - last.LogDensity
		if concave && (c.decrement() < 0.1 && (level || d <= denseLimit) || gain < 0.01 && c.decrement() < 1) {
			if known != nil && c.joins(known) {
				return *known
			}
			return now
		}
		// As a multilevel scale goes to zero the density rises without end, but gathers no mass.
		collapsing := round > 0 && gain > 2*float64(d) && now.LogMass-last.LogMass < gain/4
		if gain < 0.01 || collapsing {
			break
		}
		last = now
	}
	c.metric = first
	return c.retreat(path)
}

// joins reports whether the climber stands about as high as o, with no valley
// between them: a long ridge is easily left short of its top.
func (c *climber) joins(o *Optimum) bool {
	if math.Abs(c.z.logDensity-o.LogDensity) > 1 {
		return false
	}
	for _, t := range []float64{0.47, 0.19, 0.83} {
		for i, x := range c.z.x {
			c.trial.x[i] = x + t*(o.X[i]-x)
		}
		if c.at(c.trial.x, nil) < min(c.z.logDensity, o.LogDensity)-0.5 {
			return false
		}
	}
	return true
}

// retreat returns the best place for a chain to start, of a few along a failed climb.
func (c *climber) retreat(path [][]float64) Optimum {
	var best Optimum
	for i := 0; i < len(path); i += 1 + len(path)/12 {
		c.place(path[i])
		c.measureDiagonal()
		if o := c.optimum(false); best.X == nil || o.temperedMass() > best.temperedMass() {
			best = o
		}
	}
	return best
}

// temperedMass is the log mass of the density's square root. It is low far from
// the data, and unlike the mass itself it falls steeply down a funnel's neck.
func (o *Optimum) temperedMass() float64 { return o.LogMass - o.LogDensity/2 }

func (c *climber) optimum(converged bool) Optimum {
	return Optimum{
		X: slices.Clone(c.z.x), LogDensity: c.z.logDensity, LogMass: c.z.logDensity + c.metric.logVolume(),
		Converged: converged, Metric: c.metric,
	}
}

// holds reports whether z is on o's peak: near it, or as far below as its curvature predicts.
func (o *Optimum) holds(z *point) bool {
	drop := o.LogDensity - z.logDensity
	if drop < -0.1 || drop > 50+float64(len(z.x)) {
		return false
	}
	if len(z.x) > denseLimit && drop < 10 {
		return o.near(z.x)
	}
	distance := o.Metric.distance(z.x, o.X)
	return distance < 1 || math.Abs(distance*distance/2-drop) < 0.05*drop
}

// near reports whether an optimum at x would be this one found again.
func (o *Optimum) near(x []float64) bool {
	if len(x) <= denseLimit {
		return o.Metric.distance(x, o.X) < 2
	}
	// Only conditional scales are known, and a ridge can be far longer than those.
	for i, scale := range o.Metric.Scale {
		if math.Abs(x[i]-o.X[i]) > 30*scale {
			return false
		}
	}
	return true
}

// design holds sorted prior draws of each coordinate, the same for every search.
type design struct {
	sorted [][]float64
	seed   uint64
}

func newDesign(prior Prior, d int, seed uint64) design {
	const draws = 3 * firstSearches
	rng, x := newRand(seed, designStream, 0), make([]float64, d)
	sorted := slices.Collect(slices.Chunk(make([]float64, d*draws), draws))
	for k := range draws {
		prior(rng, x)
		for i, v := range x {
			sorted[i][k] = v
		}
	}
	for _, column := range sorted {
		slices.Sort(column)
	}
	return design{sorted, seed}
}

// spread is a first guess at each coordinate's scale.
func (d design) spread() []float64 {
	spread := make([]float64, len(d.sorted))
	for i, column := range d.sorted {
		n := len(column)
		spread[i] = column[n*3/4] - column[n/4]
		if !(spread[i] > 0 && finite(spread[i])) {
			spread[i] = 1
		}
	}
	return spread
}

// stratum returns point k of a Latin hypercube, so that between them the first
// searches start on both sides of every coordinate.
func (d design) stratum(k int) []float64 {
	rng, x := newRand(d.seed, designStream, 1), make([]float64, len(d.sorted))
	var order [firstSearches]int
	for i := range order {
		order[i] = i
	}
	for i, column := range d.sorted {
		rng.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		x[i] = column[3*order[k]+1]
	}
	return x
}
