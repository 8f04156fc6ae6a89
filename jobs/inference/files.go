package inference

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/jobs/inference/internal/stancsv"
	"github.com/taskfarm-hpc/farm/jobs/table"
	"github.com/taskfarm-hpc/farm/sampler/model"
)

const (
	summaryFile = "summary.csv"
	coordsFile  = "coords.json"
	drawsFolder = "draws"
	setsFolder  = "sets"
)

// writeFile leaves either the whole file or what was there before.
func writeFile(dir, name string, write func(io.Writer) error) error {
	path := filepath.Join(dir, name)
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	if err := cmp.Or(write(w), w.Flush(), file.Close()); err != nil {
		os.Remove(file.Name())
		return fmt.Errorf("cannot write %s: %w; the draws are in the journal, and --resume writes them again", path, err)
	}
	return os.Rename(file.Name(), path)
}

func writeJSON(dir, name string, value any) error {
	return writeFile(dir, name, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// writeSummary writes one table. If the data sets have names, each row also
// gives its set's name and verdict, since no column shows a second mode.
func writeSummary(dir string, sets []string, findings []Findings) error {
	columns := []string{"dataset", "variable", "mean", "sd", "mcse_mean", "q5", "q50", "q95", "ess_bulk", "ess_tail", "rhat", "passed"}
	from, to := 0, len(columns)
	if sets == nil {
		sets, from, to = []string{""}, from+1, to-1
	}
	rows := func(yield func([]any, error) bool) {
		for i, f := range findings {
			for _, s := range f.Summaries {
				row := []any{table.Typed(sets[i]), s.Name, s.Mean, s.SD, s.MCSEMean, s.Q5, s.Q50, s.Q95, s.ESSBulk, s.ESSTail, s.Rhat, f.Verdict.OK()}
				if !yield(row[from:to], nil) {
					return
				}
			}
		}
	}
	return writeFile(dir, summaryFile, func(w io.Writer) error { return table.Write(w, "csv", columns[from:to], rows) })
}

// coordinates is coords.json. Its fields are the arguments of ArviZ's converters.
type coordinates struct {
	Coords map[string][]string `json:"coords"`
	Dims   map[string][]string `json:"dims"`
}

// columns names the draws as Stan does, and gives the labels that its numbers stand for.
func (b *bound) columns(logLik bool) (names []string, c coordinates) {
	c = coordinates{map[string][]string{}, map[string][]string{}}
	numbered := func(name string, n int) {
		for i := range n {
			names = append(names, name+"."+strconv.Itoa(i+1))
		}
	}
	for i, name := range stanNames(b.Plan.Parameters, logLik) {
		p := b.Plan.Parameters[i]
		if p.Labels == nil {
			names = append(names, name)
			continue
		}
		numbered(name, len(p.Labels))
		dimension := p.Over
		if dimension == "" || dimension == "chain" || dimension == "draw" { // ArviZ has these two already
			dimension = name + "_" + cmp.Or(dimension, "column")
		}
		c.Coords[dimension], c.Dims[name] = p.Labels, []string{dimension}
	}
	if logLik {
		numbered("log_lik", len(b.Rows()))
	}
	return names, c
}

// stanNames keeps the parameters' names where Stan's readers can. They take a dot for the start of an
// index, and the draws have columns of their own.
func stanNames(parameters []model.Parameter, logLik bool) []string {
	reserved := func(name string) bool { return logLik && name == "log_lik" || strings.HasSuffix(name, "__") }
	taken := map[string]bool{}
	for _, p := range parameters {
		taken[p.Name] = true
	}
	names := make([]string, len(parameters))
	for i, p := range parameters {
		stem := strings.ReplaceAll(p.Name, ".", "_")
		name := stem
		for n := 2; reserved(name) || name != p.Name && taken[name]; n++ {
			name = stem + "_" + strconv.Itoa(n)
		}
		names[i], taken[name] = name, true
	}
	return names
}

// modelName is the model file's name as a Stan identifier.
func modelName(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return regexp.MustCompile(`\W`).ReplaceAllString(name, "_") + "_model"
}

func (s *session) writeDraws(dir string, b *bound, post *Posterior, seed uint64) error {
	if err := os.MkdirAll(filepath.Join(dir, drawsFolder), 0o777); err != nil {
		return err
	}
	columns, coords := b.columns(s.LogLik)
	common := stancsv.Header{Model: modelName(s.Model), Columns: columns, Draws: s.Draws, MaxDepth: s.MaxDepth, Seed: seed, TargetAccept: post.targetAccept}
	for _, t := range post.traces {
		common.Warmup = max(common.Warmup, t.Warmup)
	}
	var all errgroup.Group
	all.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range post.traces {
		h := common
		h.Chain, h.StepSize, h.Variances = i+1, t.StepSize, t.Variances
		all.Go(func() error {
			return writeFile(dir, filepath.Join(drawsFolder, fmt.Sprintf("chain-%d.csv", h.Chain)), func(w io.Writer) error {
				return stancsv.Write(w, h, b.drawRows(t, post.Draws[i], len(columns)))
			})
		})
	}
	return cmp.Or(writeJSON(dir, coordsFile, coords), all.Wait())
}

// drawRows fills any columns beyond the parameters with the rows' log likelihoods.
func (b *bound) drawRows(t trace, values []float64, columns int) func(func([]float64) bool) {
	return func(yield func([]float64) bool) {
		dim := len(b.names)
		row := make([]float64, statsWidth+columns)
		logLik := func([]float64, []float64) {}
		if columns > dim {
			logLik = b.Pointwise(nil).LogLik
		}
		for i := range t.draws() {
			copy(row, t.Stats[i*statsWidth:][:statsWidth])
			copy(row[statsWidth:], values[i*dim:][:dim])
			logLik(t.Points[i*dim:][:dim], row[statsWidth+dim:])
			if !yield(row) {
				return
			}
		}
	}
}

// fitted pairs evenly spaced rows' observations with their means over a few draws.
func (b *bound) fitted(post *Posterior) (all []fit.Series) {
	const mostRows, draws = 2000, 8
	rows := make([]int32, min(mostRows, len(b.Rows())))
	for i := range rows {
		rows[i] = b.Rows()[i*len(b.Rows())/len(rows)]
	}
	pointwise := b.Pointwise(rows)
	observed, one := make([]float64, len(rows)), make([]float64, len(rows))
	for r, name := range b.Responses() {
		mean := make([]float64, len(rows))
		for _, x := range post.probes(draws) {
			pointwise.Fitted(x, r, observed, one)
			floats.AddScaled(mean, 1.0/draws, one)
		}
		series := fit.Series{Name: name}
		for i, y := range observed {
			if !slices.ContainsFunc([]float64{y, mean[i]}, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
				series.Observed, series.Fitted = append(series.Observed, y), append(series.Fitted, mean[i])
			}
		}
		all = append(all, series)
	}
	return all
}
