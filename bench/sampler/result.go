package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/taskfarm-hpc/farm/sampler/diagnose"
)

const chains, draws = 2, 1000

// bestESS is the most that the estimator ever reports.
var bestESS = chains * draws * math.Log10(chains*draws)

// A result is one sampler's posterior and the time it took.
type result struct {
	seconds   float64
	summaries map[string]diagnose.Summary
	ess, rhat float64 // the least bulk ESS and the greatest R-hat
	tail      float64 // the least tail ESS: shown, since antithetic draws raise only the bulk's
	note      string
}

func (r *result) rate() float64 { return r.ess / r.seconds }

func (r *result) String() string {
	return fmt.Sprintf("%s (%.0f, tail %.0f, in %.3g s%s)", round(r.rate()), r.ess, r.tail, r.seconds, r.note)
}

// summarize puts every sampler's draws through the same estimator. The files hold the chains in order.
func summarize(seconds float64, files ...string) (*result, error) {
	columns, err := loadDraws(files...)
	if err != nil {
		return nil, err
	}
	return summarizeFit(seconds, columns, 0), nil
}

func loadDraws(files ...string) (map[string][]float64, error) {
	columns := map[string][]float64{}
	for _, file := range files {
		names, data, err := loadNumbers(file)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			ours := strings.TrimSuffix(name, "_")
			columns[ours] = append(columns[ours], data.Numbers[name]...)
		}
	}
	return columns, nil
}

// summarizeFit summarizes one of the fits whose draws follow each other in columns.
func summarizeFit(seconds float64, columns map[string][]float64, fit int) *result {
	r := &result{seconds: seconds, summaries: map[string]diagnose.Summary{}, ess: math.Inf(1), tail: math.Inf(1)}
	for name, all := range columns {
		values := all[fit*chains*draws:]
		s := diagnose.Summarize([]string{name}, [][]float64{values[:draws], values[draws : 2*draws]})[0]
		r.summaries[name], r.ess, r.tail, r.rhat = s, min(r.ess, s.ESSBulk), min(r.tail, s.ESSTail), max(r.rhat, s.Rhat)
	}
	return r
}

// disagreement says how two posteriors differ by more than their Monte Carlo errors allow, or is empty.
func disagreement(a, b *result) string {
	if len(a.summaries) != len(b.summaries) {
		return fmt.Sprintf("%d parameters against %d", len(a.summaries), len(b.summaries))
	}
	for name, x := range a.summaries {
		y := b.summaries[name]
		// Five standard errors, since there may be thousands of parameters. That of log sd is about 1/√ESS with tails like these.
		meanOK := math.Abs(x.Mean-y.Mean) <= 5*math.Hypot(x.MCSEMean, y.MCSEMean)
		sdOK := math.Abs(math.Log(x.SD/y.SD)) <= 5*math.Sqrt(1/min(x.ESSBulk, x.ESSTail)+1/min(y.ESSBulk, y.ESSTail))
		if !meanOK || !sdOK {
			return fmt.Sprintf("%s is %.5g ± %.2g against %.5g ± %.2g", name, x.Mean, x.SD, y.Mean, y.SD)
		}
	}
	return ""
}

func round(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}
