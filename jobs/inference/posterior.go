package inference

import (
	"fmt"
	"math"
	"slices"

	"github.com/taskfarm-hpc/farm/jobs/inference/internal/progress"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/sampler/diagnose"
	"github.com/taskfarm-hpc/farm/sampler/model"
)

// Posterior holds draws and what the diagnostics make of them.
type Posterior struct {
	Draws [][]float64 // for each chain, one draw after another
	Findings

	traces       []trace
	targetAccept float64
}

// Findings are a posterior without its draws.
type Findings struct {
	Summaries []diagnose.Summary
	Verdict   diagnose.Verdict
	Method    string   // "exact" or "sharded"
	Notes     []string // what the sampler decided on the way
	Divergent int
}

const (
	exact   = "exact"
	sharded = "sharded"
)

// problem is what it takes to turn a density's chains into a judged posterior.
type problem struct {
	Settings
	names     []string
	constrain func(x, values []float64)
	families  []sampler.Family
	meter     *progress.Meter
}

// newProblem offers every vector as a family of every multilevel scale: warm-up finds out which are.
func newProblem(s Settings, plan *model.Plan, density *model.Density, meter *progress.Meter) problem {
	p := problem{Settings: s, names: plan.Names(), constrain: density.Constrain, meter: meter}
	for _, scale := range plan.Scales {
		for _, vector := range plan.Parameters {
			if len(vector.Labels) > 1 {
				p.families = append(p.families, sampler.Family{Scale: scale, First: vector.Offset, Count: len(vector.Labels)})
			}
		}
	}
	return p
}

func (p problem) forChain(stream int) sampler.Settings {
	return sampler.Settings{Warmup: p.Warmup, TargetAccept: p.TargetAccept, MaxDepth: p.MaxDepth, Seed: p.Seed, Chain: stream, Families: p.families}
}

// exact runs NUTS on the whole density. Searches also climb from the hints.
func (p problem) exact(e engine, hints [][]float64) (*Posterior, error) {
	p.meter.Stage("searching for a start", 0)
	start, err := findStart(e, p.Seed, hints)
	if err != nil {
		return nil, err
	}
	if len(start.Center) != len(p.names) {
		return nil, fmt.Errorf("the density has %d coordinates but %d names", len(start.Center), len(p.names))
	}
	traces, err := p.runChains(e, start, "sampling", p.Chains)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(traces, func(t trace) bool { return t.draws() < p.Draws }) {
		if post := p.judge(exact, traces, p.rivals(start)); !post.Verdict.TooDivergent {
			return post, nil
		}
	}
	p.TargetAccept = max(sampler.RetryTargetAccept, 1-(1-p.TargetAccept)/5)
	if traces, err = p.runChains(e, start, "sampling again with smaller steps", 0); err != nil {
		return nil, err
	}
	post := p.judge(exact, traces, p.rivals(start))
	post.Notes = []string{fmt.Sprintf("Too many draws diverged at first, so the chains were run again with --target-accept %.4g.", p.TargetAccept)}
	return post, nil
}

func findStart(e engine, seed uint64, hints [][]float64) (sampler.Start, error) {
	var found []sampler.Optimum
	for {
		round := sampler.NextSearches(seed, found)
		if len(round) == 0 {
			for _, x := range hints {
				round = append(round, sampler.Search{Seed: seed, Index: len(found) + len(round), From: x})
			}
			hints = nil
		}
		if len(round) == 0 {
			return sampler.NewStart(found)
		}
		optima, err := e.searches(round)
		if err != nil {
			return sampler.Start{}, err
		}
		found = append(found, optima...)
	}
}

func (p problem) runChains(e engine, start sampler.Start, stage string, among int) ([]trace, error) {
	p.meter.Stage(stage, p.Chains)
	work := make([]chainWork, p.Chains)
	for i := range work {
		work[i] = chainWork{Start: start, Settings: p.forChain(i), Draws: p.Draws, Among: among}
	}
	return e.chains(work)
}

func (p problem) judge(method string, traces []trace, rivals []diagnose.Rival) *Posterior {
	post := &Posterior{traces: traces, targetAccept: p.TargetAccept}
	run := diagnose.Run{Chains: p.Chains, Draws: p.Draws, Rivals: rivals}
	for _, t := range traces {
		post.Draws = append(post.Draws, p.constrained(t.Points))
		run.Divergent += t.Divergent
		run.AtMaxDepth += t.AtMaxDepth
		for _, j := range t.Runaway {
			if !slices.Contains(run.Runaway, p.names[j]) {
				run.Runaway = append(run.Runaway, p.names[j])
			}
		}
	}
	run.Summaries = diagnose.Summarize(p.names, post.Draws)
	post.Findings = Findings{Summaries: run.Summaries, Verdict: diagnose.Judge(run), Method: method, Divergent: run.Divergent}
	return post
}

func (p problem) constrained(points []float64) []float64 {
	values, dim := make([]float64, len(points)), len(p.names)
	for i := 0; i < len(points); i += dim {
		p.constrain(points[i:i+dim], values[i:i+dim])
	}
	return values
}

func (p problem) rivals(start sampler.Start) (rivals []diagnose.Rival) {
	for _, r := range start.Rivals() {
		main, j := start.Modes[0], start.Farthest(r)
		rivals = append(rivals, diagnose.Rival{
			Name: p.names[j], Here: p.constrained(main.X)[j], There: p.constrained(r.X)[j], Mass: math.Exp(r.LogMass - main.LogMass),
		})
	}
	return rivals
}

// probes returns a few unconstrained draws from all over the chains.
func (p *Posterior) probes(n int) (points [][]float64) {
	for i := range n {
		t := p.traces[i%len(p.traces)]
		points = append(points, t.Points[i*t.draws()/n*len(p.Summaries):][:len(p.Summaries)])
	}
	return points
}
