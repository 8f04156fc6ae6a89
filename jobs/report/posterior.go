package report

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/jobs/table"
	"github.com/taskfarm-hpc/farm/sampler/diagnose"
)

const (
	maxSummaryRows, maxSets = 300, 50
	maxTraces, maxPairs     = 12, 5 // parameters
	maxChains               = 8
)

// A posterior is the part of the page that only `taskfarm sample` has.
type posterior struct {
	*fit.Record
	Summary     []estimate
	LeftOut     int
	FailedSets  []fit.Set
	SetsFailed  int
	Traces      []trace
	Pairs       []template.HTML // row by row, with gaps above the diagonal
	PairColumns int
	Fits        []template.HTML
}

// An estimate is a row of summary.csv.
type estimate struct {
	Set, Name string
	Cells     []string
	Poor      bool
	position  int
	rhat      float64
}

// readPosterior returns nil if dir holds no finished fit.
func readPosterior(dir string) (*posterior, error) {
	record, err := fit.Read(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	p := &posterior{Record: record}
	for _, set := range record.Sets {
		if !set.Passed {
			if p.SetsFailed++; p.SetsFailed <= maxSets {
				p.FailedSets = append(p.FailedSets, set)
			}
		}
	}
	if p.Summary, err = readSummary(dir, record.Chains); err != nil {
		return nil, err
	}
	shown := mostTelling(p.Summary, maxTraces)
	all := len(p.Summary)
	p.Summary = mostTelling(p.Summary, maxSummaryRows)
	p.LeftOut = all - len(p.Summary)
	if len(record.Sets) > 0 || len(shown) == 0 {
		return p, nil
	}
	d, err := readDraws(dir, record.Chains, shown)
	if err != nil {
		return nil, err
	}
	p.Traces = d.traces()
	p.Pairs, p.PairColumns = d.pairs(mostTelling(shown, maxPairs))
	for _, series := range record.Fitted[:min(len(record.Fitted), 6)] {
		p.Fits = append(p.Fits, fitFigures(series)...)
	}
	return p, nil
}

func readSummary(dir string, chains int) (rows []estimate, err error) {
	file, err := table.Open(filepath.Join(dir, "summary.csv"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names := file.Columns()
	for row, err := range file.Rows() {
		if err != nil {
			return nil, err
		}
		cell := func(name string) string {
			if j := slices.Index(names, name); j >= 0 {
				return row.Cells[j]
			}
			return ""
		}
		number := func(name string) float64 {
			if x, err := strconv.ParseFloat(cell(name), 64); err == nil {
				return x
			}
			return math.NaN()
		}
		e := estimate{Set: clip(cell("dataset"), 80), Name: clip(cell("variable"), 80), position: len(rows), rhat: number("rhat")}
		for _, name := range []string{"mean", "sd", "q5", "q50", "q95"} {
			e.Cells = append(e.Cells, toScale(number(name), number("sd")))
		}
		e.Cells = append(e.Cells, fixed(number("ess_bulk"), 0), fixed(number("ess_tail"), 0), fixed(e.rhat, 3))
		e.Poor = e.rhat > diagnose.MaxRhat || min(number("ess_bulk"), number("ess_tail")) < diagnose.LeastESS*float64(chains)
		rows = append(rows, e)
	}
	return rows, nil
}

// mostTelling keeps n rows, in their order: those that sampled poorly, then scalars, then the first.
func mostTelling(rows []estimate, n int) []estimate {
	rank := func(e estimate) float64 {
		switch element := strings.Contains(e.Name, "["); {
		case e.Poor && !element:
			return -1e9 - e.rhat
		case e.Poor:
			return -e.rhat
		case element:
			return 1
		}
		return 0
	}
	kept := slices.Clone(rows)
	slices.SortStableFunc(kept, func(a, b estimate) int { return cmp.Compare(rank(a), rank(b)) })
	kept = kept[:min(len(kept), n)]
	slices.SortFunc(kept, func(a, b estimate) int { return a.position - b.position })
	return kept
}

// draws holds a few parameters' draws, by chain.
type draws struct {
	shown     []estimate
	values    map[int][][]float64 // by position in the summary
	divergent [][]float64
}

func readDraws(dir string, chains int, shown []estimate) (*draws, error) {
	d := &draws{shown: shown, values: map[int][][]float64{}}
	for chain := range min(chains, maxChains) {
		if err := d.readChain(filepath.Join(dir, "draws", fmt.Sprintf("chain-%d.csv", chain+1))); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *draws) readChain(path string) error {
	file, err := table.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	const samplerColumns = 7
	names, wanted := file.Columns(), []string{"divergent__"}
	for _, e := range d.shown {
		if samplerColumns+e.position >= len(names) {
			return fmt.Errorf("%s has no column for %s", path, e.Name)
		}
		wanted = append(wanted, names[samplerColumns+e.position])
	}
	data, err := file.Load(table.Request{Numbers: wanted, Lenient: true}) // a chain that ran off has infinities
	if err != nil {
		return err
	}
	d.divergent = append(d.divergent, data.Numbers[wanted[0]])
	for i, e := range d.shown {
		d.values[e.position] = append(d.values[e.position], data.Numbers[wanted[i+1]])
	}
	return nil
}
