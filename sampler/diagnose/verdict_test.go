package diagnose

import (
	"math"
	"strings"
	"testing"
)

func TestJudge(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		change func(r *Run)
		ok     bool
		says   string
	}{
		"at every limit": {func(r *Run) { r.Summaries[1].Rhat, r.Summaries[1].ESSTail = 1.01, 200 }, true, "passed"},
		"a constant":     {func(r *Run) { r.Summaries[1] = Summary{"tau", 1, 0, nan, 1, 1, 1, nan, nan, nan} }, true, "passed"},
		"all constant":   {func(r *Run) { r.Summaries[0].SD, r.Summaries[1].SD = 0, 0 }, false, "No chain moved"},
		"R-hat":          {func(r *Run) { r.Summaries[1].Rhat = 1.0101 }, false, "R-hat is 1.011 for tau"},
		"far apart":      {func(r *Run) { r.Summaries[0].Rhat, r.Summaries[1].Rhat = 1.2, 2 }, false, "about tau and a"},
		"bulk":           {func(r *Run) { r.Summaries[0].ESSBulk = 199.9 }, false, "bulk ESS is 199 for a"},
		"tail":           {func(r *Run) { r.Summaries[1].ESSTail = 50 }, false, "tail ESS is 50 for tau"},
		"few diverged":   {func(r *Run) { r.Divergent = 10 }, true, "Warning: 10 of 2000 draws diverged"},
		"many diverged":  {func(r *Run) { r.Divergent = 11 }, false, "tau mixes worst"},
		"deep trees":     {func(r *Run) { r.AtMaxDepth = 100 }, true, "maximum tree depth"},
		"three draws":    {func(r *Run) { r.Draws = 3 }, false, "too few to check"},
		"runaway":        {func(r *Run) { r.Runaway = []string{"a", "a"} }, false, "- a ran off"},
		"overflow":       {func(r *Run) { r.Summaries[1].SD = math.Inf(1) }, false, "tau overflow"},
		"missed mode":    {func(r *Run) { r.Rivals = []Rival{{"a", 1, -7, 0.5}} }, false, "a near -7 rather than 1"},
		"covered mode":   {func(r *Run) { r.Rivals = []Rival{{"a", 1, -1, 0.5}} }, true, "passed"},
	} {
		r := Run{Chains: 2, Draws: 1000, Summaries: []Summary{
			{"a", 0, 1, 0.03, -2, 0, 2, 1500, 1500, 1}, {"tau", 1, 1, 0.03, 0.1, 1, 3, 900, 900, 1},
		}}
		c.change(&r)
		if v := Judge(r); v.OK() != c.ok || !strings.Contains(v.String(), c.says) || v.TooDivergent != (name == "many diverged") {
			t.Errorf("%s: %+v", name, v)
		}
	}
}
