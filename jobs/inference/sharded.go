package inference

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/sampler/diagnose"
	"github.com/taskfarm-hpc/farm/sampler/shard"
)

const (
	// Beyond this, no proposal that is fitted to draws is close enough to be corrected.
	mostShardedParameters = 250
	// A shard that needs more gradients for a draw is far from Gaussian, or improper.
	shardGradientsPerDraw = 64
	pointsPerTask         = 250
	mostHints             = 16
)

// refusal is a reason why shards cannot give the posterior.
type refusal string

func (r refusal) Error() string { return string(r) }

// shardFit is what one shard's chain found.
type shardFit struct {
	shard.Gaussian
	modes   [][]float64
	warmup  int
	refusal refusal
}

// fromShards samples each shard, combines them and corrects the combination. If
// that fails it returns a refusal, and points from which an exact run can climb.
func (p problem) fromShards(shards []onFarm[rows]) (*Posterior, [][]float64, error) {
	if len(p.names) > mostShardedParameters {
		return nil, nil, refusal(fmt.Sprintf("shards can be combined for at most %d parameters", mostShardedParameters))
	}
	p.meter.Stage("sampling the shards", len(shards))
	fits := make([]shardFit, len(shards))
	var all errgroup.Group
	for k, e := range shards {
		all.Go(func() (err error) { fits[k], err = p.sampleShard(e, k); return err })
	}
	if err := all.Wait(); err != nil {
		return nil, nil, err
	}
	combined, err := combine(fits)
	if err != nil {
		return nil, hintsFrom(fits), err
	}
	var post *Posterior
	outcome, err := shard.Correction{
		Target: sumOfShards{p, shards}, Chains: p.Chains, Draws: p.Draws, Seed: p.Seed,
		Passes: func(chains []shard.Chain) bool {
			post = p.judge(sharded, asTraces(chains, len(p.names), fits[0].warmup), nil)
			return post.Verdict.OK()
		},
	}.Run(combined)
	if err != nil {
		return nil, nil, err
	}
	if outcome.Refusal != "" {
		return nil, [][]float64{outcome.Proposal.Mean}, refusal(outcome.Refusal)
	}
	post.Notes = []string{fmt.Sprintf("%d shards were combined, then corrected against all the rows (Pareto k %.2f).", len(shards), outcome.ParetoK)}
	return post, nil, nil
}

func (p problem) sampleShard(e engine, k int) (fit shardFit, _ error) {
	refuse := func(why string) (shardFit, error) {
		fit.refusal = refusal(fmt.Sprintf("shard %d %s", k+1, why))
		return fit, nil
	}
	start, err := findStart(e, p.Seed+uint64(k)+1, nil)
	if errors.Is(err, sampler.ErrNoFinitePoint) {
		return refuse("has no finite starting point")
	} else if err != nil {
		return fit, err
	}
	for _, mode := range start.Modes {
		fit.modes = append(fit.modes, mode.X)
	}
	if len(start.Rivals()) > 0 {
		return refuse("has more than one mode")
	}
	draws := max(DefaultDraws, 10*len(p.names))
	budget := shardGradientsPerDraw * (draws + p.Warmup)
	traces, err := e.chains([]chainWork{{Start: start, Settings: p.forChain(p.Chains + k), Draws: draws, Budget: budget}})
	if err != nil {
		return fit, err
	}
	t := traces[0]
	if t.draws() < draws || len(t.Runaway) > 0 {
		return refuse("pins the parameters down too weakly")
	}
	for _, s := range diagnose.Summarize(p.names, [][]float64{t.Points}) {
		if !(s.Rhat < 1.2) { // loose, since the shards only shape a proposal
			return refuse("did not converge in " + s.Name)
		}
	}
	fit.warmup = t.Warmup
	if fit.Gaussian, err = shard.Fit(t.Points, len(p.names)); err != nil {
		return refuse("cannot be summarised: " + err.Error())
	}
	return fit, nil
}

func combine(fits []shardFit) (shard.Gaussian, error) {
	var parts []shard.Gaussian
	for _, fit := range fits {
		if fit.refusal != "" {
			return shard.Gaussian{}, fit.refusal
		}
		parts = append(parts, fit.Gaussian)
	}
	combined, err := shard.Combine(parts)
	if err != nil {
		return combined, refusal("the shards cannot be combined: " + err.Error())
	}
	if k := shard.Outlier(parts, combined); k >= 0 {
		return combined, refusal(fmt.Sprintf("shard %d disagrees with the others", k+1))
	}
	return combined, nil
}

// hintsFrom lists the shards' modes: every shard's heaviest before any lighter one.
func hintsFrom(fits []shardFit) (hints [][]float64) {
	for rank := range 2 {
		for _, fit := range fits {
			if rank < len(fit.modes) {
				hints = append(hints, fit.modes[rank])
			}
		}
	}
	return hints[:min(len(hints), mostHints)]
}

// asTraces leaves the columns that describe Hamiltonian trajectories at 0, and the energy undefined.
func asTraces(chains []shard.Chain, dim, warmup int) []trace {
	traces := make([]trace, len(chains))
	for i, c := range chains {
		t := trace{Points: c.Draws, Variances: slices.Repeat([]float64{1}, dim), Warmup: warmup}
		for j, logDensity := range c.LogDensity {
			t.Stats = append(t.Stats, logDensity, c.Acceptance[j], 0, 0, 0, 0, math.NaN())
		}
		traces[i] = t
	}
	return traces
}

// sumOfShards evaluates the full posterior as the sum of its shards, so no
// group ever needs more rows than one shard's.
type sumOfShards struct {
	problem
	shards []onFarm[rows]
}

func (s sumOfShards) LogDensities(points []float64) ([]float64, error) { return s.sum(points, false) }
func (s sumOfShards) Gradients(points []float64) ([]float64, error)    { return s.sum(points, true) }

func (s sumOfShards) sum(points []float64, gradients bool) ([]float64, error) {
	var work []evaluateWork
	for block := range slices.Chunk(points, pointsPerTask*len(s.names)) {
		work = append(work, evaluateWork{block, gradients})
	}
	s.meter.Stage("correcting against all the rows", len(work)*len(s.shards))
	parts := make([][]float64, len(s.shards))
	var all errgroup.Group
	for k, e := range s.shards {
		all.Go(func() error {
			blocks, err := e.evaluations(work)
			parts[k] = slices.Concat(blocks...)
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		floats.Add(parts[0], part)
	}
	return parts[0], nil
}
