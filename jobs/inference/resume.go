package inference

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

const (
	seedName  = "--seed"
	widthName = "the kernel width"
)

// claimFolder makes sure that the run folder is new, or holds this same run.
func (s *session) claimFolder(ctx context.Context) error {
	if s.farm.Dir() == "" {
		return errors.New("a job needs a run folder for its results")
	}
	earlier, err := recorded(s.farm.Dir())
	if err != nil {
		return err
	}
	seed, resumed := earlier[seedName]
	if !resumed {
		if err := refuseToOverwrite(s.farm.Dir()); err != nil {
			return err
		}
		seed = rand.Uint64N(1 << 31) // short enough to type, and for any reader of the draws
	}
	if s.AnySeed {
		s.Seed = seed
	}
	s.width = sync.OnceValues(func() (int, error) { return s.chooseWidth(ctx, int(earlier[widthName])) })
	for _, d := range []struct {
		name  string
		value any
	}{
		{seedName, s.Seed}, {"the model", digest(s.model.Text())}, {"--set", s.Set}, {"--each", s.Each}, {"--shards", s.Shards},
		{"--chains", s.Chains}, {"--draws", s.Draws}, {"--warmup", s.Warmup}, {"--target-accept", s.TargetAccept}, {"--max-depth", s.MaxDepth},
	} {
		if err := s.farm.DependsOn(d.name, fmt.Sprint(d.value)); err != nil {
			return err
		}
	}
	s.farm.Note("seed", s.Seed)
	return nil
}

// recorded returns the seed and kernel width of an earlier launch, if it got so far.
func recorded(dir string) (map[string]uint64, error) {
	folder, err := rundir.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	found := map[string]uint64{}
	for record, err := range folder.Records() {
		if err != nil {
			return nil, err
		}
		if d, ok := record.(*rundir.Dependency); ok && (d.Name == seedName || d.Name == widthName) {
			if found[d.Name], err = strconv.ParseUint(d.Digest, 10, 64); err != nil || len(found) == 2 {
				return found, err
			}
		}
	}
	return found, nil
}

func refuseToOverwrite(dir string) error {
	for _, name := range []string{summaryFile, coordsFile, drawsFolder, setsFolder, fit.File} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds %s, which this run would overwrite; choose another --out", dir, name)
		}
	}
	return nil
}

// chooseWidth keeps an earlier launch's width if every rank can run it. If not,
// the chains still go on, rightly, but with other rounding.
func (s *session) chooseWidth(ctx context.Context, earlier int) (int, error) {
	width, err := narrowestWidth(ctx, s.farm)
	if err != nil {
		return 0, err
	}
	if earlier == 0 {
		err = s.farm.DependsOn(widthName, strconv.Itoa(width))
	} else {
		width = min(width, earlier)
	}
	s.farm.Note("kernel_width", width)
	return width, err
}
