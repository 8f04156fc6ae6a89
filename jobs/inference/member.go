package inference

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// member is one rank's part in a task. Every member of a group does the same
// arithmetic on the same bits, so they stay in step without further messages.
type member struct {
	task    *taskfarm.Task
	ctx     context.Context
	density sampler.Density // nil if this member sits out
	prior   sampler.Prior
}

func newMember(t *taskfarm.Task, d sampler.Density) *member {
	m := &member{task: t, ctx: t.Context(), density: d}
	if s, ok := d.(interface{ Start(*rand.Rand, []float64) }); ok {
		m.prior = s.Start
	}
	return m
}

func (m *member) Dim() int { return m.density.Dim() }

// LogDensity fails once the task is cancelled, which ends even a long trajectory at once.
func (m *member) LogDensity(x, grad []float64) (float64, error) {
	if m.ctx.Err() != nil {
		return 0, context.Cause(m.ctx)
	}
	return m.density.LogDensity(x, grad)
}

func (m *member) search(s sampler.Search) (sampler.Optimum, error) {
	if m.density == nil {
		return sampler.Optimum{}, nil
	}
	return s.Run(m, m.prior)
}

// evaluateWork asks for the log density, or else its gradient, at each point.
type evaluateWork struct {
	Points    []float64
	Gradients bool
}

func (m *member) evaluate(w evaluateWork) ([]float64, error) {
	if m.density == nil {
		return nil, nil
	}
	var results []float64
	var grad []float64
	if w.Gradients {
		grad = make([]float64, m.Dim())
	}
	for x := range slices.Chunk(w.Points, m.Dim()) {
		value, err := m.LogDensity(x, grad)
		switch {
		case err != nil:
			return nil, err
		case w.Gradients:
			results = append(results, grad...)
		default:
			results = append(results, value)
		}
	}
	return results, nil
}
