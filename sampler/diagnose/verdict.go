package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The limits by which a run is judged.
const (
	MaxRhat      = 1.01
	LeastESS     = 100   // for each chain
	maxDivergent = 0.005 // of all draws
)

// Run is the evidence about one posterior.
type Run struct {
	Summaries             []Summary
	Chains, Draws         int      // Draws is for each chain
	Divergent, AtMaxDepth int      // draws, over all chains
	Runaway               []string // parameters that ran off towards infinity
	Rivals                []Rival
}

// Rival is a second mode, told by the parameter in which it differs most.
type Rival struct {
	Name        string
	Here, There float64 // at the main mode and at this one
	Mass        float64 // relative to the main mode
}

// Verdict says, in sentences, what is wrong with a run.
type Verdict struct {
	Failures, Warnings []string
	TooDivergent       bool // another try with a higher target acceptance may pass
}

// OK reports whether the run passed.
func (v Verdict) OK() bool { return len(v.Failures) == 0 }

// String gives the outcome on one line, and each finding on a line below it.
func (v Verdict) String() string {
	lines := []string{"The diagnostics passed."}
	if !v.OK() {
		lines[0] = "The diagnostics FAILED: do not rely on these draws."
	}
	for _, f := range v.Failures {
		lines = append(lines, "  - "+f)
	}
	for _, w := range v.Warnings {
		lines = append(lines, "  - Warning: "+w)
	}
	return strings.Join(lines, "\n")
}

func (v *Verdict) fail(format string, args ...any) {
	v.Failures = append(v.Failures, fmt.Sprintf(format, args...))
}

// Judge fails a run for an R-hat above 1.01, a bulk or tail ESS under 100 a
// chain, more than 0.5% of draws divergent, a runaway or non-finite parameter,
// or a rival mode that the draws do not cover.
func Judge(r Run) Verdict {
	var v Verdict
	if len(r.Runaway) > 0 {
		v.fail("%s ran off towards infinity, so the posterior is probably improper: the data do not limit it, "+
			"as when a predictor separates the outcomes or two terms do the same job. Give it a proper prior.",
			list(slices.Compact(slices.Sorted(slices.Values(r.Runaway)))))
		return v
	}
	v.judgeRivals(r)
	if r.Draws < leastDraws {
		v.fail("%d draws a chain are too few to check. Ask for more draws.", r.Draws)
	} else {
		v.judgeValues(r)
		v.judgeMixing(r)
	}
	v.judgeTransitions(r)
	return v
}

func (v *Verdict) judgeRivals(r Run) {
	for _, rival := range r.Rivals {
		covers := func(s Summary) bool {
			return s.Name == rival.Name && s.Q5 <= min(rival.Here, rival.There) && max(rival.Here, rival.There) <= s.Q95
		}
		if !slices.ContainsFunc(r.Summaries, covers) {
			v.fail("The posterior has a second mode, with %s near %.6g rather than %.6g and about %.2g times the mass, "+
				"and the draws do not cover both. If the model has a symmetry, such as a sign, a phase or two terms "+
				"that can swap, bound %[1]s to rule one out; otherwise fit each mode with its own bounds.",
				rival.Name, rival.There, rival.Here, rival.Mass)
			return
		}
	}
}

func (v *Verdict) judgeValues(r Run) {
	overflowed := worstFirst(r.Summaries, func(s Summary) float64 {
		if math.IsNaN(s.Mean) || math.IsInf(s.Mean, 0) || math.IsInf(s.SD, 0) {
			return 1
		}
		return 0
	})
	if len(overflowed) > 0 {
		v.fail("The draws of %s overflow or are not numbers, so the posterior is probably improper. Give it a proper prior.",
			list(names(overflowed)))
	}
	if len(r.Summaries) > 0 && !slices.ContainsFunc(r.Summaries, func(s Summary) bool { return s.SD != 0 }) {
		v.fail("No chain moved: every draw is the same. Check that the density is finite and smooth near its start.")
	}
}

func (v *Verdict) judgeMixing(r Run) {
	if bad := worstFirst(r.Summaries, func(s Summary) float64 { return s.Rhat - MaxRhat }); len(bad) > 0 {
		advice := "They mix slowly or are too short. Ask for more draws."
		if bad[0].Rhat > 1.1 {
			advice = "There may be several modes, or the data may not identify it. " +
				"Give it a tighter prior or bounds, or remove a term that does the same job."
		}
		v.fail("The chains disagree about %s: R-hat is %.4g for %s, and should be at most %g. %s",
			list(names(bad)), math.Ceil(bad[0].Rhat*1000)/1000, bad[0].Name, MaxRhat, advice)
	}
	need := float64(LeastESS * r.Chains)
	if bad := worstFirst(r.Summaries, func(s Summary) float64 { return need - min(s.ESSBulk, s.ESSTail) }); len(bad) > 0 {
		kind, ess := "bulk", bad[0].ESSBulk
		if bad[0].ESSTail < ess {
			kind, ess = "tail", bad[0].ESSTail
		}
		advice := "Successive draws are much alike, as when the data say little about a scale. Ask for more draws, or tighten its prior."
		if r.Draws < 4*LeastESS {
			advice = "The chains are short. Ask for more draws."
		}
		v.fail("Too few effective draws of %s: %s ESS is %.0f for %s, and should be at least %.0f. %s",
			list(names(bad)), kind, math.Floor(ess), bad[0].Name, need, advice)
	}
}

func (v *Verdict) judgeTransitions(r Run) {
	total := r.Chains * r.Draws
	if v.TooDivergent = float64(r.Divergent) > maxDivergent*float64(total); v.TooDivergent {
		slowest := ""
		if s := worstFirst(r.Summaries, func(s Summary) float64 { return 1 / min(s.ESSBulk, s.ESSTail) }); len(s) > 0 {
			slowest = fmt.Sprintf("; %s mixes worst", s[0].Name)
		}
		v.fail("%d of %d draws diverged, so part of the posterior was missed%s. The usual causes are a multilevel scale "+
			"near zero (write the effects as tau*z, with z ~ normal(0, 1)) and an edge where the density ends "+
			"(bound the parameter there). A higher target acceptance may also help.", r.Divergent, total, slowest)
	} else if r.Divergent > 0 {
		v.Warnings = append(v.Warnings, fmt.Sprintf(
			"%d of %d draws diverged. So few seldom matter; a higher target acceptance should remove them.", r.Divergent, total))
	}
	if r.AtMaxDepth > total/100 {
		v.Warnings = append(v.Warnings, fmt.Sprintf(
			"%d of %d draws reached the maximum tree depth, which slows mixing but adds no bias. "+
				"Raise the depth, or look for parameters that trade off along a curve.", r.AtMaxDepth, total))
	}
}

// worstFirst returns the summaries whose excess is positive, in falling order of it.
func worstFirst(summaries []Summary, excess func(Summary) float64) []Summary {
	var bad []Summary
	for _, s := range summaries {
		if excess(s) > 0 {
			bad = append(bad, s)
		}
	}
	slices.SortStableFunc(bad, func(a, b Summary) int { return cmp.Compare(excess(b), excess(a)) })
	return bad
}

func names(summaries []Summary) []string {
	out := make([]string, len(summaries))
	for i, s := range summaries {
		out[i] = s.Name
	}
	return out
}

// list joins names as prose, and counts those past the third.
func list(names []string) string {
	switch n := len(names); {
	case n == 1:
		return names[0]
	case n > 4:
		return fmt.Sprintf("%s and %d others", strings.Join(names[:3], ", "), n-3)
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}
