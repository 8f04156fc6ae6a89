package inference

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/taskfarm-hpc/farm/jobs/inference/internal/progress"
	"github.com/taskfarm-hpc/farm/sampler/model"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// Job fits a model file to one data set or to many.
type Job struct {
	Model string             // the model file's path
	Data  []string           // one posterior for each file; default: the file that the model names
	Each  string             // one posterior for each value of this column
	Set   map[string]float64 // replaces the model's constants
	Settings
	AnySeed   bool // ignore Seed: keep a resumed run's, or draw one
	Shards    int
	LogLik    bool // add each row's log likelihood to the draws
	KeepDraws bool // however many data sets there are
	GroupSize int  // 0 chooses one
	Progress  io.Writer
}

// fitter is a Job whose model has been read.
type fitter struct {
	Job
	model *model.Model
}

func (j Job) prepare() (fitter, error) {
	j.Settings, j.Shards = j.withDefaults(), cmp.Or(j.Shards, 1)
	if err := cmp.Or(j.check(), within("--shards", j.Shards, 1, mostShards)); err != nil {
		return fitter{}, err
	}
	m, err := model.Load(j.Model, j.Set)
	if err != nil {
		return fitter{}, err
	}
	switch {
	case len(j.Data) > 1 && j.Each != "":
		return fitter{}, errors.New("--each splits one data file, but --data names several")
	case len(j.Data) == 0 && m.DataPath() == "":
		return fitter{}, fmt.Errorf("%s names no data: add a line such as data = \"file.csv\" at its top, or give --data", j.Model)
	case len(j.Data) == 0:
		j.Data = []string{m.DataPath()}
	}
	return fitter{j, m}, nil
}

func (j Job) many() bool { return len(j.Data) > 1 || j.Each != "" }

// Check reads the model and the data as Run would, and samples nothing. Of many
// data sets, one must be sound. The run folder, unless "", must hold no files
// that the run would overwrite and are not its own.
func (j Job) Check(dir string) error {
	ft, err := j.prepare()
	if err != nil {
		return err
	}
	if earlier, _ := recorded(dir); dir != "" && len(earlier) == 0 { // a new folder has no journal to read
		if err := refuseToOverwrite(dir); err != nil {
			return err
		}
	}
	sets, err := ft.dataSets()
	if err != nil {
		return err
	}
	var first error
	for _, set := range sets {
		b, err := ft.bind(set)
		if err == nil {
			err = b.noStart()
		}
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// session is a Job under way on a farm.
type session struct {
	fitter
	farm  *taskfarm.Farm
	meter *progress.Meter
	width func() (int, error) // asks the ranks when first needed
}

// Run samples, and writes the results to the farm's run folder. Failed
// diagnostics are not an error: see the outcome.
func (j Job) Run(ctx context.Context, f *taskfarm.Farm) (*Outcome, error) {
	ft, err := j.prepare()
	if err != nil {
		return nil, err
	}
	s := &session{fitter: ft, farm: f}
	if err := s.claimFolder(ctx); err != nil {
		return nil, err
	}
	if j.Progress != nil {
		s.meter = progress.Start(j.Progress, s.running)
		defer s.meter.Stop()
	}
	sets, err := s.dataSets()
	if err != nil {
		return nil, err
	}
	if s.many() {
		return s.fitMany(ctx, sets)
	}
	return s.fitOne(ctx, sets[0])
}

// running sums the progress of the chains in hand. Many fits are counted whole.
func (s *session) running() (sum float64) {
	if !s.many() {
		for _, r := range s.farm.Running() {
			sum += r.Progress
		}
	}
	return sum
}
