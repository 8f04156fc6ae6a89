package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// recovery fits the correlation example, with integral(), to a million points.
func (b *bench) recovery() error {
	c, err := b.problem("xpcs", b.scaled(1_000_000))
	if err != nil {
		return err
	}
	posterior, err := b.ours(c)
	if err != nil {
		return err
	}
	var found []string
	worst := 0.0
	for name, s := range posterior.summaries {
		found = append(found, fmt.Sprintf("%s %.5g ± %.2g (true %v)", name, s.Mean, s.SD, c.Truth[name]))
		worst = max(worst, math.Abs(s.Mean-c.Truth[name])/s.SD)
	}
	slices.Sort(found)
	fmt.Printf("| xpcs, %d points, ESS/s | %v | %s | worst %.1f sd off | 4 sd or less |\n", c.Rows, posterior, strings.Join(found, "; "), worst)
	if !(worst <= 4) {
		return fmt.Errorf("xpcs missed a true value by %.1f sd", worst)
	}
	return nil
}
