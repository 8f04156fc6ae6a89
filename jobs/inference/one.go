package inference

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/jobs/inference/internal/progress"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

func (s *session) fitOne(ctx context.Context, set dataSet) (*Outcome, error) {
	b, err := s.bind(set)
	if err != nil {
		return nil, err
	}
	if err := s.farm.DependsOn("the data", b.digest); err != nil {
		return nil, err
	}
	post, err := spreadFit{session: s, bound: b, settings: s.Settings, key: "the", sets: 1, meter: s.meter}.run(ctx)
	if err != nil {
		return nil, err
	}
	s.meter.Stage("writing the results", 0)
	s.farm.Note("method", post.Method)
	out := s.newOutcome()
	var all errgroup.Group
	all.Go(func() error { return s.writeDraws(s.farm.Dir(), b, post, s.Seed) })
	findings := []Findings{post.Findings} // a copy, since annotate changes them meanwhile
	all.Go(func() error { return writeSummary(s.farm.Dir(), nil, findings) })
	out.Fitted = b.fitted(post)
	b.annotate(&post.Findings, post.probes(integralProbes))
	if err := all.Wait(); err != nil {
		return nil, err
	}
	out.Method, out.Rows, out.Divergences, out.Passed, out.Verdict = post.Method, len(b.Rows()), post.Divergent, post.Verdict.OK(), post.sentences()
	out.findings = post.Findings
	return out, writeJSON(s.farm.Dir(), fit.File, out.Record)
}

// integralProbes is the number of draws at which quadrature is checked.
const integralProbes = 3

// annotate adds what only the model can tell.
func (b *bound) annotate(f *Findings, probes [][]float64) {
	if b.Dropped > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("Rows with missing values were dropped: %d.", b.Dropped))
	}
	for _, x := range probes {
		if err := b.CheckIntegrals(x); err != nil {
			f.Verdict.Failures = append(f.Verdict.Failures, err.Error())
			return
		}
	}
}

// spreadFit fits one data set with a task for each search and chain.
type spreadFit struct {
	*session
	bound    *bound
	settings Settings
	key      string // tells this data set's tasks and shared values from others'
	sets     int    // how many data sets share the farm
	meter    *progress.Meter
}

func (f spreadFit) run(ctx context.Context) (post *Posterior, err error) {
	p := newProblem(f.settings, f.bound.Plan, f.bound.local, f.meter)
	var hints [][]float64
	var why refusal
	if f.Shards > 1 {
		err := f.withShards(ctx, f.Shards, f.Shards, func(shards []onFarm[rows]) (err error) {
			post, hints, err = p.fromShards(shards)
			return err
		})
		if !errors.As(err, &why) {
			return post, err
		}
	}
	err = f.withShards(ctx, 1, f.Chains, func(whole []onFarm[rows]) (err error) {
		post, err = p.exact(whole[0], hints)
		return err
	})
	switch {
	case errors.Is(err, sampler.ErrNoFinitePoint):
		return nil, f.bound.explainNoStart()
	case err == nil && why != "":
		post.Notes = append([]string{fmt.Sprintf("The draws are from exact NUTS on all the rows, because %s.", why)}, post.Notes...)
	}
	return post, err
}

// withShards deals the rows, and offers them to the farm for as long as use runs.
func (f spreadFit) withShards(ctx context.Context, count, chains int, use func([]onFarm[rows]) error) error {
	shards := f.bound.Deal(count, f.settings.Seed)
	key := fmt.Sprintf("%s %d-shard", f.key, count)
	sources, err := shareRows(f.farm, key, f.bound.Plan, shards)
	if err != nil {
		return err
	}
	defer releaseRows(f.farm, sources)
	width, err := f.width()
	if err != nil {
		return err
	}
	size := f.GroupSize
	if size == 0 {
		size = bestGroupSize(f.farm.Ranks(), chains*f.sets, shards[0].Chunks(), shards[0].Operations())
	}
	f.farm.Note("group_size", f.farm.Ranks()/f.farm.Groups(size))
	engines := make([]onFarm[rows], count)
	for k, source := range sources {
		source.Width = width
		options := []taskfarm.Option{taskfarm.GroupSize(size)}
		if count > 1 { // a shard's tasks go where its rows already are
			options = append(options, taskfarm.Prefer(k%f.farm.Groups(size)))
		}
		engines[k] = onFarm[rows]{ctx, f.farm, modelTarget, source, fmt.Sprintf("%s %d ", key, k), options, f.meter}
	}
	return use(engines)
}
