package inference

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/sampler"
	"github.com/taskfarm-hpc/farm/sampler/model"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// version changes whenever a release would give other draws for the same seed.
var version = taskfarm.Version("1")

var modelTarget = Define("sample", openRows, version)

// rows tells a group where to find a model and one shard's chunks.
type rows struct {
	Plan   taskfarm.Shared[*model.Plan]
	Chunks []taskfarm.Shared[[]float64]
	Shards int
	Width  int
}

// openRows fetches this member's chunks and no others.
func openRows(t *taskfarm.Task, r rows) (sampler.Density, error) {
	if sitsOut(t, len(r.Chunks)) {
		return nil, nil
	}
	plan, err := r.Plan.Get(t)
	if err != nil {
		return nil, err
	}
	part, end := partOf(t, len(r.Chunks), r.Width)
	part.PriorPower = 1 / float64(r.Shards)
	part.Chunks, err = each(r.Chunks[part.First:end], func(c taskfarm.Shared[[]float64]) ([]float64, error) { return c.Get(t) })
	if err != nil {
		return nil, err
	}
	return plan.Density(part)
}

// sitsOut reports whether a member leaves the task to its leader. A single
// chunk cannot be shared, and a message at every step would only slow it down.
func sitsOut(t *taskfarm.Task, chunks int) bool { return chunks == 1 && t.Group().Rank() > 0 }

// partOf gives a member the chunks from part.First up to end.
func partOf(t *taskfarm.Task, chunks, width int) (part model.Part, end int) {
	g := t.Group()
	if g.Size() == 1 || chunks == 1 {
		return model.Part{Width: width}, chunks
	}
	return model.Part{First: chunks * g.Rank() / g.Size(), Width: width, Reduce: g.AllreduceFunc}, chunks * (g.Rank() + 1) / g.Size()
}

// shareRows offers shards to the farm under names that begin with key.
func shareRows(f *taskfarm.Farm, key string, plan *model.Plan, shards []*model.Shard) ([]rows, error) {
	shared, err := taskfarm.Share(f, key+" model", plan)
	if err != nil {
		return nil, err
	}
	sources := make([]rows, len(shards))
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for k, s := range shards {
		sources[k] = rows{Plan: shared, Chunks: make([]taskfarm.Shared[[]float64], s.Chunks()), Shards: len(shards)}
		for i := range s.Chunks() {
			all.Go(func() (err error) {
				sources[k].Chunks[i], err = taskfarm.Share(f, fmt.Sprintf("%s shard %d chunk %d", key, k, i), s.Chunk(i))
				return err
			})
		}
	}
	return sources, all.Wait()
}

// releaseRows undoes shareRows.
func releaseRows(f *taskfarm.Farm, sources []rows) {
	sources[0].Plan.Release(f)
	for _, r := range sources {
		for _, c := range r.Chunks {
			c.Release(f)
		}
	}
}

// bestGroupSize returns the size that should finish equal tasks soonest, given
// the nanoseconds that a gradient takes on one rank. It divides the ranks
// evenly, since a smaller group would hold the others up.
func bestGroupSize(ranks, tasks, chunks int, gradient float64) int {
	const (
		hop     = 5000 // nanoseconds for one level of an allreduce
		clearly = 0.9  // a larger group must promise more than the estimate's error
	)
	best, least := 1, math.Inf(1)
	for size := 1; size <= min(ranks, chunks); size++ {
		if ranks%size != 0 {
			continue
		}
		step := gradient*float64(divideUp(chunks, size))/float64(chunks) + hop*math.Ceil(math.Log2(float64(size)))
		if total := step * float64(divideUp(tasks, ranks/size)); total < clearly*least {
			best, least = size, total
		}
	}
	return best
}

func divideUp(a, b int) int { return (a + b - 1) / b }

// kernelWidths takes the time of asking, so that a resumed run asks its own ranks.
var kernelWidths = taskfarm.Define("sample kernel width", func(t *taskfarm.Task, _ int64) ([]float64, error) {
	return t.Group().AllreduceFunc([]float64{float64(model.Width())}, func(left, right []float64) []float64 {
		return append(left[:0], min(left[0], right[0]))
	})
}, version)

// narrowestWidth is the widest kernel that every rank can run.
func narrowestWidth(ctx context.Context, f *taskfarm.Farm) (int, error) {
	if _, _, launched := comm.Launched(); !launched { // every rank is in this process
		return model.Width(), nil
	}
	widths, err := kernelWidths.Submit(ctx, f, time.Now().UnixNano(), taskfarm.GroupSize(f.Ranks())).Wait()
	if err != nil {
		return 0, err
	}
	return int(slices.Min(widths)), nil
}
