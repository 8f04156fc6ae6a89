package inference

import (
	"math"
	"testing"
)

func TestBestGroupSize(t *testing.T) {
	for _, c := range []struct {
		ranks, chains, chunks int
		gradient              float64
		want                  int
	}{
		{2, 2, 64, 1e6, 1},   // a chain for each rank already
		{2, 1, 64, 1e6, 2},   // or a rank would idle
		{2, 3, 64, 1e6, 2},   // or the last chain would run alone
		{64, 4, 64, 1e7, 16}, // every rank at work
		{64, 4, 64, 2e3, 1},  // messages would cost more than they save
		{64, 4, 2, 1e7, 2},   // no more members than chunks
	} {
		if got := bestGroupSize(c.ranks, c.chains, c.chunks, c.gradient); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestRoundedKeepsTheDigitsThatMatter(t *testing.T) {
	for want, c := range map[string][2]float64{
		"1.23": {1.23456, 0.31}, "1000000000.5001": {1000000000.50012, 0.0011}, "-61234": {-61234.4, 9000},
		"1.2346e-12": {1.23456e-12, 2e-15}, "5.01e+07": {50123456, 1.2e6}, "2": {2, 0}, "3": {3, math.NaN()},
	} {
		if got := rounded(c[0], c[1]); got != want {
			t.Errorf("rounded(%g, %g) = %s, want %s", c[0], c[1], got, want)
		}
	}
}
