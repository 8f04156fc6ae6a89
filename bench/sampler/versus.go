package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// A workload is an example at two sizes.
type workload struct {
	example      string
	large, small int
	twin         string // the same posterior written another way, timed against the same peers
}

var workloads = []workload{
	{example: "logistic", large: 40_000, small: 2000},
	{example: "student", large: 40_000, small: 2000},
	{example: "stretched", large: 40_000, small: 2000},
	{example: "oscillation", large: 10_000, small: 1000},
	{example: "poisson-60", large: 20_000, small: 2000},
	{example: "poisson-2000", large: 20_000, small: 6000},
	{example: "xpcs-closed", large: 10_000, small: 1000, twin: "xpcs"},
	{example: "small", large: 200, small: 20},
}

var errStopped = errors.New("stopped at its time limit")

// A peer is one other sampler's showing over its two metrics.
type peer struct {
	name   string
	sample func(c *problem, metric string, limit time.Duration) (*result, error)
	best   *result
	bound  float64 // the most that a stopped run could have reached
}

func (p *peer) rate() float64 {
	if p.best == nil {
		return 0
	}
	return p.best.rate()
}

// ceiling is the rate that ratios are taken against, so a stopped run can only lower them.
func (p *peer) ceiling() float64 { return max(p.rate(), p.bound) }

func (p *peer) String() string {
	switch {
	case p.best == nil:
		return "under " + round(p.bound) + " (stopped)"
	case p.bound > p.rate()*1.001:
		return fmt.Sprintf("%v; other metric under %s", p.best, round(p.bound))
	}
	return p.best.String()
}

// race runs both peers with both metrics. A run is stopped at the cap, or once it could not win even with bestESS.
func (b *bench) race(c *problem) (numPyro, stan *peer, err error) {
	numPyro, stan = &peer{name: "NumPyro", sample: b.numPyro}, &peer{name: "CmdStan", sample: b.stan}
	// The order changes no result; with the likely winner first, the others are stopped sooner.
	order, metrics := []*peer{numPyro, stan}, []string{"dense_e", "diag_e"}
	if c.Rows < 5000 {
		slices.Reverse(order)
	}
	if c.model == "poisson" {
		slices.Reverse(metrics)
	}
	for _, p := range order {
		for _, metric := range metrics {
			limit := min(b.limit.Seconds(), bestESS/max(numPyro.rate(), stan.rate()))
			r, err := p.sample(c, metric, time.Duration(limit*float64(time.Second)))
			switch {
			case errors.Is(err, errStopped):
				p.bound = max(p.bound, bestESS/limit)
				fmt.Fprintf(os.Stderr, "  %s %s: stopped after %.3g s\n", p.name, metric, limit)
				continue
			case err != nil:
				return nil, nil, err
			case r.rate() > p.rate():
				p.best = r
			}
			r.note = ", " + metric[:len(metric)-2]
			fmt.Fprintf(os.Stderr, "  %s %s: %v, R-hat %.3f\n", p.name, metric, r, r.rhat)
		}
	}
	return numPyro, stan, nil
}

// versus prints effective draws a second beside the peers', large sizes first.
func (b *bench) versus(chosen []workload) error {
	fmt.Println("| workload | rows | taskfarm, ESS/s | NumPyro | CmdStan | to NumPyro | to the better | target | posteriors |\n|---|--:|--:|--:|--:|--:|--:|---|---|")
	var logSum, n float64
	var failures error
	for _, size := range b.sizes {
		for _, w := range chosen {
			ratio, err := b.compare(w, b.scaled(map[string]int{"large": w.large, "small": w.small}[size]))
			if failures = errors.Join(failures, err); ratio > 0 {
				logSum, n = logSum+math.Log(ratio), n+1
			}
		}
	}
	fmt.Printf("| geometric mean of %.0f | | | | | | %s× | 10× | |\n\n", n, round(math.Exp(logSum/n)))
	return failures
}

func (b *bench) compare(w workload, rows int) (ratio float64, err error) {
	c, err := b.problem(w.example, rows)
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(c.dir)
	ours, err := b.ours(c)
	if err = cmp.Or(err, c.writeForPeers()); err != nil {
		return 0, err
	}
	numPyro, stan, err := b.race(c)
	if err != nil {
		return 0, err
	}
	ratio, err = printVersus(c, ours, numPyro, stan, "4×")
	if w.twin == "" || err != nil {
		return ratio, err
	}
	if c, err = b.problem(w.twin, rows); err != nil {
		return ratio, err
	}
	if ours, err = b.ours(c); err == nil {
		_, err = printVersus(c, ours, numPyro, stan, "not in the mean: ours integrates, the peers use the closed form")
	}
	return ratio, err
}

func printVersus(c *problem, ours *result, numPyro, stan *peer, target string) (ratio float64, err error) {
	agreement := "no peer finished and converged"
	for _, p := range []*peer{numPyro, stan} {
		if p.best == nil || p.best.rhat > 1.05 {
			continue
		}
		if agreement = "agree"; disagreement(ours, p.best) != "" {
			agreement = "DIFFER"
			err = fmt.Errorf("%s, %d rows, against %s: %s", c.Name, c.Rows, p.name, disagreement(ours, p.best))
			break
		}
	}
	against := func(ceiling, rate float64) string {
		if ceiling > rate*1.001 {
			return "≥ " + round(ours.rate()/ceiling) + "×"
		}
		return round(ours.rate()/rate) + "×"
	}
	better := max(numPyro.ceiling(), stan.ceiling())
	fmt.Printf("| %s | %d | %v | %v | %v | %s | %s | %s | %s |\n", c.Name, c.Rows, ours, numPyro, stan,
		against(numPyro.ceiling(), numPyro.rate()), against(better, max(numPyro.rate(), stan.rate())), target, agreement)
	return ours.rate() / better, err
}
