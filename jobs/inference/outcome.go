package inference

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/sampler/diagnose"
)

// Outcome is what a Job found.
type Outcome struct {
	fit.Record
	dir      string
	findings Findings // of a single data set
}

func (s *session) newOutcome() *Outcome {
	data := s.Data[0]
	if len(s.Data) > 1 {
		data = fmt.Sprintf("%s and %d more", data, len(s.Data)-1)
	}
	return &Outcome{Record: fit.Record{Model: s.Model, Data: data, Chains: s.Chains, Draws: s.Draws, Seed: s.Seed}, dir: s.farm.Dir()}
}

func (f Findings) remarks() []string {
	return slices.Concat(f.Verdict.Failures, f.Verdict.Warnings, f.Notes)
}

func (f Findings) sentences() []string {
	headline, _, _ := strings.Cut(f.Verdict.String(), "\n")
	return append([]string{headline}, f.remarks()...)
}

func tally(sets []fit.Set) string {
	var failed, unfitted int
	for _, s := range sets {
		if s.Error != "" {
			unfitted++
		} else if !s.Passed {
			failed++
		}
	}
	text := fmt.Sprintf("%d of %d data sets passed their diagnostics", len(sets)-failed-unfitted, len(sets))
	if failed > 0 {
		text += fmt.Sprintf("; %d failed them", failed)
	}
	if unfitted > 0 {
		text += fmt.Sprintf("; %d could not be fitted", unfitted)
	}
	return text + "."
}

// Print writes the table, the verdict and where the results are.
func (o *Outcome) Print(w io.Writer) {
	var text strings.Builder
	fmt.Fprintf(&text, "%s on %s: %s, %s of %s, seed %d\n\n", o.Model, o.Data,
		english.Plural(o.Rows, "row", ""), english.Plural(o.Chains, "chain", ""), english.Plural(o.Draws, "draw", ""), o.Seed)
	if o.Sets == nil {
		printTable(&text, o.findings.Summaries)
	}
	o.PrintVerdict(&text)
	fmt.Fprintf(&text, "Results are in %s.\n", o.dir)
	fmt.Fprint(w, text.String())
}

// Troubled reports whether the verdict holds a failure or a warning.
func (o *Outcome) Troubled() bool { return !o.Passed || len(o.findings.Verdict.Warnings) > 0 }

// PrintVerdict writes the verdict alone.
func (o *Outcome) PrintVerdict(w io.Writer) {
	const mostSets = 10
	lines := slices.Clone(o.Verdict)
	bad := slices.DeleteFunc(slices.Clone(o.Sets), func(s fit.Set) bool { return s.Passed })
	for _, s := range bad[:min(len(bad), mostSets)] {
		reason := s.Error
		if reason == "" {
			reason = s.Verdict[0]
		}
		lines = append(lines, s.Name+": "+reason)
	}
	if len(bad) > mostSets {
		lines = append(lines, fmt.Sprintf("and %d more, listed in %s", len(bad)-mostSets, fit.File))
	}
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	fmt.Fprintln(w, strings.Join(lines, "\n  "))
}

// printable keeps a label from moving the cursor or breaking a column.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// printTable shows only the first elements of long vectors, if there is too much to show.
func printTable(w io.Writer, summaries []diagnose.Summary) {
	const mostRows, mostElements = 40, 5
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(columns, "\tmean\tsd\t5%\t50%\t95%\tbulk ESS\ttail ESS\tR-hat\t")
	elements, hidden := map[string]int{}, 0
	for _, s := range summaries {
		vector, _, _ := strings.Cut(s.Name, "[")
		if elements[vector]++; len(summaries) > mostRows && elements[vector] > mostElements {
			hidden++
			continue
		}
		fmt.Fprintf(columns, "%s\t", printable(s.Name))
		for _, x := range []float64{s.Mean, s.SD, s.Q5, s.Q50, s.Q95} {
			fmt.Fprintf(columns, "%s\t", rounded(x, s.SD))
		}
		fmt.Fprintln(columns, strings.ReplaceAll(fmt.Sprintf("%.0f\t%.0f\t%.3f\t", s.ESSBulk, s.ESSTail, s.Rhat), "NaN", "-"))
	}
	columns.Flush()
	if hidden > 0 {
		fmt.Fprintf(w, "  and %d more, in %s\n", hidden, summaryFile)
	}
	fmt.Fprintln(w)
}

// rounded keeps the digits of x down to the second of sd, so that a narrow
// posterior's quantiles still differ.
func rounded(x, sd float64) string {
	last := math.Floor(math.Log10(sd)) - 1
	switch {
	case math.IsNaN(last+x) || math.IsInf(last+x, 0):
		return strconv.FormatFloat(x, 'g', 6, 64)
	case last >= -7 && last <= 4:
		return strconv.FormatFloat(x, 'f', max(0, -int(last)), 64)
	}
	digits := math.Floor(math.Log10(max(math.Abs(x), sd))) - last
	return strconv.FormatFloat(x, 'e', int(min(digits, 16)), 64)
}
