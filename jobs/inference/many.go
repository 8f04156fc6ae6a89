package inference

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/sampler/model"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

const (
	// DrawsKeptUpTo is the most data sets whose draws are written without KeepDraws.
	DrawsKeptUpTo = 50
	// smallFitsPerRank keeps every rank's queue from running dry.
	smallFitsPerRank = 32
)

// setResult is one data set's findings, or why it has none.
type setResult struct {
	Findings
	rows   int
	folder string
	err    error
}

// fitMany prepares data sets one after another, only a little ahead of the farm.
func (s *session) fitMany(ctx context.Context, sets []dataSet) (*Outcome, error) {
	s.meter.Stage(fmt.Sprintf("fitting %d data sets", len(sets)), len(sets))
	results := make([]setResult, len(sets))
	room := int64(smallFitsPerRank * s.farm.Ranks())
	inHand := semaphore.NewWeighted(room)
	all, fitCtx := errgroup.WithContext(ctx)
	for i, set := range sets {
		b, err := s.bind(set)
		if err != nil {
			results[i].err = err
			s.meter.Advance()
			continue
		}
		f := s.newSetFit(b, i, len(sets))
		weight := int64(1)
		if f.small == nil { // enough large fits to give each rank two chains, and at least two fits
			weight = room / int64(max(2, divideUp(2*s.farm.Ranks(), s.Chains)))
		}
		if inHand.Acquire(fitCtx, weight) != nil {
			break
		}
		all.Go(func() (err error) {
			defer inHand.Release(weight)
			defer s.meter.Advance()
			results[i], err = f.run(fitCtx)
			return err
		})
	}
	if err := cmp.Or(all.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	return s.writeMany(sets, results)
}

// setFit is the fit of one among many data sets.
type setFit struct {
	spreadFit
	folder string       // for its draws, if they are kept
	small  *model.Shard // its rows, if one task does it all
}

func (s *session) newSetFit(b *bound, index, sets int) setFit {
	f := setFit{spreadFit: spreadFit{session: s, bound: b, settings: s.Settings, key: "data set " + strconv.Quote(b.name), sets: sets}}
	// A seed of its own keeps a set's draws the same whatever other sets there are.
	f.settings.Seed = xxh3.HashStringSeed(b.name, s.Seed) >> 33
	if s.KeepDraws || s.LogLik || sets <= DrawsKeptUpTo {
		f.folder = filepath.Join(setsFolder, strconv.Itoa(index+1))
	} else if s.Shards == 1 {
		// A whole fit keeps no checkpoints, so it must be over in a second or so.
		const nanosPerParameter, mostNanos = 100, 200e6
		whole := b.Deal(1, f.settings.Seed)[0]
		if (whole.Operations()+nanosPerParameter*float64(len(b.names)))*float64(s.Chains*(s.Draws+s.Warmup)) < mostNanos {
			f.small = whole
		}
	}
	return f
}

// run returns an error only if the whole job must end.
func (f setFit) run(ctx context.Context) (setResult, error) {
	name := "the data"
	if f.Each == "" {
		name = f.bound.name
	}
	if err := f.farm.DependsOn(name, f.bound.digest); err != nil {
		return setResult{}, err
	}
	result := setResult{rows: len(f.bound.Rows())}
	if f.small != nil {
		result.Findings, result.err = f.inOneTask(ctx)
	} else if post, err := f.spreadFit.run(ctx); err != nil {
		result.err = err
	} else {
		result.Findings, result.folder = post.Findings, f.folder
		f.bound.annotate(&result.Findings, post.probes(integralProbes))
		if f.folder != "" {
			return result, f.writeDraws(filepath.Join(f.farm.Dir(), f.folder), f.bound, post, f.settings.Seed)
		}
	}
	if errors.Is(result.err, context.Canceled) || errors.As(result.err, new(*taskfarm.Changed)) {
		return result, result.err
	}
	return result, nil
}

func (f setFit) inOneTask(ctx context.Context) (Findings, error) {
	width, err := f.width()
	if err != nil {
		return Findings{}, err
	}
	in := smallFit{Key: f.key, Plan: f.bound.Plan, Settings: f.settings, Width: width}
	for i := range f.small.Chunks() {
		in.Chunks = append(in.Chunks, f.small.Chunk(i))
	}
	out, err := fitSmall.Submit(ctx, f.farm, in, taskfarm.GroupSize(cmp.Or(f.GroupSize, 1))).Wait()
	switch {
	case err != nil:
		return Findings{}, err
	case out.NoStart:
		return Findings{}, f.bound.explainNoStart()
	}
	f.bound.annotate(&out.Findings, out.Probes)
	return out.Findings, nil
}

// smallFit carries its own rows, and its draws never leave the task.
type smallFit struct {
	Key      string
	Plan     *model.Plan
	Chunks   [][]float64
	Settings Settings
	Width    int
}

func (f smallFit) Identity() string { return f.Key }

type smallResult struct {
	Findings Findings
	Probes   [][]float64
	NoStart  bool
}

var fitSmall = taskfarm.Define("sample fit", func(t *taskfarm.Task, in smallFit) (smallResult, error) {
	if sitsOut(t, len(in.Chunks)) {
		return smallResult{}, nil
	}
	part, end := partOf(t, len(in.Chunks), in.Width)
	part.Chunks = in.Chunks[part.First:end]
	density, err := in.Plan.Density(part)
	if err != nil {
		return smallResult{}, err
	}
	post, err := newProblem(in.Settings, in.Plan, density, nil).exact(inTask{newMember(t, density)}, nil)
	if errors.Is(err, sampler.ErrNoFinitePoint) {
		return smallResult{NoStart: true}, nil
	} else if err != nil {
		return smallResult{}, err
	}
	return smallResult{Findings: post.Findings, Probes: post.probes(integralProbes)}, nil
}, version)

func (s *session) writeMany(sets []dataSet, results []setResult) (*Outcome, error) {
	out := s.newOutcome()
	out.Passed = true
	var names []string
	var findings []Findings
	for i, r := range results {
		set := fit.Set{Name: sets[i].name, Folder: r.folder}
		if r.err != nil {
			set.Error = r.err.Error()
		} else {
			set.Passed, set.Verdict = r.Verdict.OK(), r.remarks()
			names, findings = append(names, set.Name), append(findings, r.Findings)
		}
		if r.Method == sharded || out.Method == "" {
			out.Method = r.Method
		}
		out.Sets = append(out.Sets, set)
		out.Passed = out.Passed && set.Passed
		out.Rows += r.rows
		out.Divergences += r.Divergent
	}
	if len(findings) == 0 {
		// A failed search comes first, since the caller may want to clear its journal away.
		i := max(0, slices.IndexFunc(results, func(r setResult) bool { return errors.Is(r.err, ErrNoStart) }))
		return nil, fmt.Errorf("no data set could be fitted; for %s: %w", sets[i].name, results[i].err)
	}
	out.Verdict = []string{tally(out.Sets)}
	s.farm.Note("method", out.Method)
	return out, cmp.Or(writeSummary(s.farm.Dir(), names, findings), writeJSON(s.farm.Dir(), fit.File, out.Record))
}
