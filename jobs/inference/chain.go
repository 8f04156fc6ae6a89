package inference

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/sampler/diagnose"
)

// chainWork is one chain.
type chainWork struct {
	Start    sampler.Start
	Settings sampler.Settings
	Draws    int
	Budget   int // gradients after which to give up; 0 for no limit
	// Among is the number of chains in a first try, which ends as soon as this
	// chain's divergences alone make a second one certain; 0 to run to the end.
	Among int
}

func (w chainWork) doomed(t trace) bool {
	return w.Among > 0 && diagnose.Judge(diagnose.Run{Chains: w.Among, Draws: w.Draws, Divergent: t.Divergent}).TooDivergent
}

// trace is what a chain leaves.
type trace struct {
	Points                        []float64 // unconstrained, one draw after another
	Stats                         []float64 // statsWidth for each draw
	Variances                     []float64
	StepSize                      float64
	Warmup, Divergent, AtMaxDepth int
	Runaway                       []int
}

// statsWidth counts CmdStan's sampler columns, whose order Stats follows.
const statsWidth = 7

func (t *trace) draws() int { return len(t.Stats) / statsWidth }

func (t *trace) add(d sampler.Draw, maxDepth int) {
	divergent := 0.0
	if d.Divergent {
		divergent = 1
		t.Divergent++
	}
	if d.TreeDepth >= maxDepth {
		t.AtMaxDepth++
	}
	t.Points = append(t.Points, d.X...)
	t.Stats = append(t.Stats, d.LogDensity, d.AcceptStat, d.StepSize, float64(d.TreeDepth), float64(d.Leapfrogs), divergent, d.Energy)
}

// checkpoint is a chain between two draws.
type checkpoint struct {
	State sampler.State
	Trace trace
}

// chain runs a chain as a whole task: from its checkpoint if there is one, and
// leaving checkpoints as it goes.
func (m *member) chain(w chainWork) (trace, error) {
	var saved checkpoint
	found, err := m.task.Restore(&saved) // a collective, even for members that sit out
	if err != nil || m.density == nil {
		return trace{}, err
	}
	var c *sampler.Chain
	if found {
		c, err = sampler.Resume(m, saved.State)
	} else {
		c, err = sampler.NewChain(m, w.Start, w.Settings)
	}
	if err != nil {
		return trace{}, err
	}
	if m.task.Group().Rank() != 0 {
		return w.run(c, saved.Trace, nil)
	}
	k := keeper{member: m, work: w, written: time.Now()}
	result, err := w.run(c, saved.Trace, k.note)
	if err != nil {
		err = errors.Join(err, k.write())
	}
	return result, err
}

// pauseEvery is how often a running chain reports, and the most work that an orderly stop loses.
const pauseEvery = 200 * time.Millisecond

// run steps c until t is complete, calling pause now and then between draws.
func (w chainWork) run(c *sampler.Chain, t trace, pause func(*sampler.Chain, trace) error) (trace, error) {
	left := w.Draws - t.draws()
	t.Points, t.Stats = slices.Grow(t.Points, left*len(w.Start.Center)), slices.Grow(t.Stats, left*statsWidth)
	last := time.Now()
	for t.draws() < w.Draws && (w.Budget == 0 || c.Gradients() < w.Budget) {
		d, err := c.Step()
		if err != nil {
			return trace{}, err
		}
		if !d.Warmup {
			if t.add(d, w.Settings.MaxDepth); d.Divergent && w.doomed(t) {
				break
			}
		}
		if pause != nil && time.Since(last) >= pauseEvery {
			last = time.Now()
			if err := pause(c, t); err != nil {
				return trace{}, err
			}
		}
	}
	t.StepSize, t.Variances, t.Warmup, t.Runaway = c.StepSize(), c.Metric().Variances(), c.Warmups(), c.Runaway()
	return t, nil
}

// keeper holds a recent checkpoint in memory, because a stop can break into the
// middle of a draw, and writes one out from time to time in case of a crash.
type keeper struct {
	*member
	work    chainWork
	latest  *checkpoint // nil once written
	written time.Time
}

func (k *keeper) note(c *sampler.Chain, t trace) error {
	const usualWarmup = 300
	warmup := max(c.Warmups(), cmp.Or(k.work.Settings.Warmup, usualWarmup))
	if t.draws() > 0 {
		warmup = c.Warmups()
	}
	k.task.Progress(float64(c.Warmups()+t.draws()) / float64(warmup+k.work.Draws))
	k.latest = &checkpoint{c.State(), t}
	// Each checkpoint repeats the draws so far, so large ones come less often.
	const bytesPerSecond = 1e6
	if time.Since(k.written).Seconds() < max(10, float64(8*(len(t.Points)+len(t.Stats)))/bytesPerSecond) {
		return nil
	}
	return k.write()
}

func (k *keeper) write() error {
	if k.latest == nil {
		return nil
	}
	latest := *k.latest
	k.latest, k.written = nil, time.Now()
	return k.task.Checkpoint(latest)
}
