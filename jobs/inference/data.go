package inference

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/taskfarm-hpc/farm/jobs/table"
	"github.com/taskfarm-hpc/farm/sampler/model"
)

// dataSet is the rows for one posterior.
type dataSet struct {
	name string
	load func() (*loaded, error)
	rows []int32 // nil for all
}

// loaded is the columns of one file that the model uses.
type loaded struct {
	*table.Data
	forModel *model.Table
	advice   string // for its Faults
}

// dataSets reads a file that --each must split. Other files wait until they are needed.
func (ft fitter) dataSets() ([]dataSet, error) {
	if ft.Each != "" {
		return ft.split(ft.Data[0])
	}
	var sets []dataSet
	seen := map[string]bool{}
	for _, path := range ft.Data {
		if seen[path] {
			return nil, fmt.Errorf("--data names %s twice", path)
		}
		seen[path] = true
		sets = append(sets, dataSet{name: path, load: func() (*loaded, error) { return ft.load(path) }})
	}
	return sets, nil
}

func (ft fitter) load(path string) (*loaded, error) {
	file, err := table.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var request table.Request
	if request.Numbers, request.Labels, err = ft.model.Columns(file.Columns()); err != nil {
		return nil, err
	}
	if ft.Each != "" {
		if _, err := file.Find(ft.Each); err != nil {
			return nil, fmt.Errorf("--each: %w", err)
		}
		request.Labels, request.Lenient = append(slices.Clone(request.Labels), ft.Each), true
	}
	advice := textAdvice(file, request.Numbers)
	data, err := file.Load(request)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, advice)
	}
	t := &model.Table{Name: path, Header: file.Columns(), Rows: data.Rows, Numbers: data.Numbers, Labels: map[string]model.Factor{}, Locate: data.Locate}
	for name, factor := range data.Labels {
		t.Labels[name] = model.Factor(factor)
	}
	return &loaded{data, t, advice}, nil
}

// textAdvice says, as the end of an error, how to use a column of text that the model does arithmetic on.
func textAdvice(file *table.File, numbers []string) string {
	i := slices.IndexFunc(numbers, file.HoldsText)
	if i < 0 {
		return ""
	}
	return fmt.Sprintf(`; if %[1]s holds labels, keep it out of arithmetic and of columns = [...]: `+
		`give a parameter b the key by = %[1]q and write b[%[1]s], or compare it, as in %[1]s == 'label'`, numbers[i])
}

// split makes a data set for each value of a column. Rows without one make a
// last set that fails, so that they are not lost in silence.
func (ft fitter) split(path string) ([]dataSet, error) {
	file, err := ft.load(path)
	if err != nil {
		return nil, err
	}
	if file.Rows == 0 {
		return nil, fmt.Errorf("%s has no rows", path)
	}
	factor := file.Labels[ft.Each]
	sets := make([]dataSet, len(factor.Levels))
	for i, level := range factor.Levels {
		sets[i] = dataSet{name: level, load: func() (*loaded, error) { return file, nil }, rows: []int32{}}
	}
	for row, code := range factor.Codes {
		if code >= 0 {
			sets[code].rows = append(sets[code].rows, int32(row))
		}
	}
	if row := slices.Index(factor.Codes, -1); row >= 0 {
		err := fmt.Errorf("%s: column %s is empty, so the row belongs to no data set", file.Locate(row), ft.Each)
		sets = append(sets, dataSet{name: "(missing)", load: func() (*loaded, error) { return nil, err }})
	}
	return sets, nil
}

// bound is a model joined to one data set.
type bound struct {
	*model.Data
	name   string
	digest string // of the file's used columns
	names  []string
	local  *model.Density // has no rows, so it only transforms and draws from the prior
}

func (ft fitter) bind(set dataSet) (*bound, error) {
	file, err := set.load()
	if err != nil {
		return nil, err
	}
	for _, row := range set.rows {
		if err := file.Faults[int(row)]; err != nil {
			return nil, fmt.Errorf("%w%s", err, file.advice)
		}
	}
	data, err := ft.model.Bind(file.forModel, set.rows)
	if err != nil {
		return nil, err
	}
	b := &bound{Data: data, name: set.name, digest: file.Digest, names: data.Plan.Names()}
	rows := len(data.Rows())
	if ft.Shards > max(1, rows) {
		return nil, fmt.Errorf("--shards is %d, but %s has only %d rows", ft.Shards, set.name, rows)
	}
	if err := ft.checkSize(len(b.names), "ask for fewer draws"); err != nil {
		return nil, err
	}
	if ft.LogLik {
		if err := ft.checkSize(len(b.names)+rows, "--log-lik adds a column for each row, so leave it out or ask for fewer draws"); err != nil {
			return nil, err
		}
	}
	b.local, err = data.Plan.Density(model.Part{})
	return b, err
}

// ErrNoStart means that the model gives the data no finite density. Nothing was sampled.
var ErrNoStart = errors.New("no starting point")

// noStart says why the density is not finite, unless it is at one of many
// points like those that a search tries.
func (b *bound) noStart() (first error) {
	rng, x := rand.New(rand.NewPCG(0, 0)), make([]float64, len(b.names))
	for try := range 100 {
		b.local.Start(rng, x)
		for i := range x {
			x[i] /= float64(1 + try%2*try*try)
		}
		err := b.Explain(x)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return fmt.Errorf("%w has a finite density: %w", ErrNoStart, first)
}

// explainNoStart is for a search that has already failed.
func (b *bound) explainNoStart() error {
	return cmp.Or(b.noStart(), fmt.Errorf("%w has a finite gradient; give the parameters an init, or narrower priors", ErrNoStart))
}
