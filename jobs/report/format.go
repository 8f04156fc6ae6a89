package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func commas(n int) string { return humanize.Comma(int64(n)) }

func noun(n int, singular string) string {
	if n == 1 {
		return singular
	}
	return singular + "s"
}

func counted(n int, singular string) string { return commas(n) + " " + noun(n, singular) }

func percent(share float64) string {
	if share < 0.0995 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// timeUnit picks the unit, in seconds, that suits a time.
func timeUnit(seconds float64) (size float64, name string) {
	switch {
	case seconds < 0.9995e-3:
		return 1e-6, "µs"
	case seconds < 0.9995:
		return 1e-3, "ms"
	case seconds < 180:
		return 1, "s"
	case seconds < 3*time.Hour.Seconds():
		return 60, "min"
	}
	return 3600, "h"
}

func duration(seconds float64) string {
	size, name := timeUnit(seconds)
	return significant(seconds/size) + " " + name
}

func significant(x float64) string {
	if math.Abs(x) >= 100 {
		return humanize.Commaf(math.Round(x))
	}
	return fmt.Sprintf("%.3g", x)
}

// clip bounds users' text, and makes it valid.
func clip(s string, limit int) string {
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strings.ToValidUTF8(s, "\ufffd")
}

func significantBytes(x float64) string {
	value, prefix := humanize.ComputeSI(x)
	return significant(value) + " " + prefix + "B"
}

// toScale prints x down to the second digit of its sd.
func toScale(x, sd float64) string {
	if !(sd > 0) || math.IsInf(sd, 0) || math.IsNaN(x) {
		return strconv.FormatFloat(x, 'g', 6, 64)
	}
	decimals := 1 - int(math.Floor(math.Log10(sd)))
	if decimals > 7 || math.Abs(x) >= 1e9 {
		return strconv.FormatFloat(x, 'e', min(max(1, decimals+int(math.Floor(math.Log10(max(math.Abs(x), sd))))), 16), 64)
	}
	return fixed(x, max(decimals, 0))
}

func fixed(x float64, decimals int) string {
	if math.IsNaN(x) {
		return "–"
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}
