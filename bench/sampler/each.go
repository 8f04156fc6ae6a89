package main

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"

	"github.com/taskfarm-hpc/farm/jobs/table"
)

// each compares the sum over fits of each one's least ESS, a second.
func (b *bench) each() error {
	fits := b.scaled(1000)
	c, err := b.problem("batches", 50*fits)
	if err != nil {
		return err
	}
	r, err := b.sample(c, "--each", "batch", "--chains", "2", "-j", "2")
	if err = cmp.Or(err, c.writeForPeers()); err != nil {
		return err
	}
	summary, err := readSummary(r, "dataset", "ess_bulk", "ess_tail", "mean", "mcse_mean")
	if err != nil {
		return err
	}
	seconds, err := b.runNumPyro(c, "dense_e", 5*b.limit) // on this model the diagonal metric takes as long
	if err != nil {
		return fmt.Errorf("NumPyro's loop: %w", err)
	}
	columns, err := loadDraws(filepath.Join(c.dir, "peer.npz"))
	if err != nil {
		return err
	}
	ours, peer := &result{seconds: r.seconds}, &result{seconds: seconds}
	least, theirs := make([]result, fits), make([]*result, fits)
	for fit := range fits {
		least[fit], theirs[fit] = result{ess: math.Inf(1), tail: math.Inf(1)}, summarizeFit(seconds, columns, fit)
		peer.ess, peer.tail = peer.ess+theirs[fit].ess, peer.tail+theirs[fit].tail
	}
	names, n := summary.Labels["variable"], summary.Numbers
	for row, batch := range n["dataset"] {
		fit, name := int(batch)-1, names.Levels[names.Codes[row]]
		least[fit].ess, least[fit].tail = min(least[fit].ess, n["ess_bulk"][row]), min(least[fit].tail, n["ess_tail"][row])
		if s := theirs[fit].summaries[name]; math.Abs(s.Mean-n["mean"][row]) > 5*math.Hypot(s.MCSEMean, n["mcse_mean"][row]) {
			err = fmt.Errorf("batch %v: %s is %v against NumPyro's %v", batch, name, n["mean"][row], s.Mean)
		}
	}
	for _, fit := range least {
		ours.ess, ours.tail = ours.ess+fit.ess, ours.tail+fit.tail
	}
	fmt.Printf("| %d fits by --each, ESS/s | %v | NumPyro's compiled loop: %v | %s× | 4× |\n", fits, ours, peer, round(ours.rate()/peer.rate()))
	return err
}

func readSummary(r *run, numbers ...string) (*table.Data, error) {
	file, err := table.Open(filepath.Join(r.dir, "summary.csv"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Load(table.Request{Numbers: numbers, Labels: []string{"variable"}})
}
