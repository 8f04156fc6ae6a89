package model

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestIntegralsMatchClosedForms(t *testing.T) {
	r := seeded(1)
	limits := func(n int, f func(int) float64) *Table {
		return tableOf(map[string]any{"from": column(n, f), "to": column(n, func(i int) float64 { return 1 + f(i/7) }),
			"y": make([]float64, n), "q": column(n, func(i int) float64 { return float64(1 + i%3) })})
	}
	tables := map[string]*Table{
		"repeated limits": limits(300, func(i int) float64 { return float64(i % 40) }),
		"distinct limits": limits(maxTabulated, func(int) float64 { return 9 * r.Float64() }),
	}
	for integrand, primitive := range map[string]func(t, q float64) float64{
		"D":                    func(t, _ float64) float64 { return math.Pow(t, 0.6)/0.6 + 2*t },
		"q^2*D - q":            func(t, q float64) float64 { return q*q*(math.Pow(t, 0.6)/0.6+2*t) - q*t },
		"exp(v*t/q)":           func(t, q float64) float64 { return math.Exp(-0.4*t/q) * q / -0.4 },
		"2 + cos(v*t)":         func(t, _ float64) float64 { return 2*t + math.Sin(0.4*t)/0.4 },
		"integral(v, u, 0, t)": func(t, _ float64) float64 { return -0.2 * t * t },
	} {
		for name, table := range tables {
			d := bind(t, file(`[define]; D = "t^v + 2"`, `v = "flat()"`, fmt.Sprintf(`y = "normal(integral(%s, t, from, to), 1)"`, integrand)), table)
			x, mean := []float64{-0.4}, make([]float64, table.Rows)
			d.Pointwise(nil).Fitted(x, 0, make([]float64, table.Rows), mean)
			for i, got := range mean {
				q := table.Numbers["q"][i]
				if want := primitive(table.Numbers["to"][i], q) - primitive(table.Numbers["from"][i], q); !near(got, want, 1e-6) {
					t.Fatalf("%s with %s: row %d is %v, want %v", integrand, name, i, got, want)
				}
			}
			if err := d.CheckIntegrals(x); err != nil {
				t.Errorf("%s with %s: %v", integrand, name, err)
			}
		}
	}
}

func TestCoarseQuadratureIsReportedAndCanBeRefined(t *testing.T) {
	for _, integrand := range []string{"2 + sin(40*v*t)", "2 + sin(v*t*(1 + unit))"} {
		likelihood := fmt.Sprintf(`y = "normal(integral(%s, t, 1, 3 + dose), 1)"`, integrand)
		coarse := bind(t, file("", `v = "flat()"`, likelihood), assorted(50))
		if err := coarse.CheckIntegrals([]float64{20}); err == nil || !strings.Contains(err.Error(), "m.toml line 5: y: integral(") {
			t.Errorf("%s gives %v", integrand, err)
		}
		if err := bind(t, file("quadrature_points = 256", `v = "flat()"`, likelihood), assorted(50)).CheckIntegrals([]float64{20}); err != nil {
			t.Error(err)
		}
	}
}

// Beside the total, the smallest of these integrals is 10⁻⁴⁰.
func TestSmallIntegralsKeepTheirDigits(t *testing.T) {
	from := column(90, func(i int) float64 { return float64(i) })
	for integral, logValue := range map[string]func(a float64) float64{
		"exp(-v*t), t, from, from + 2": func(a float64) float64 { return math.Log(-math.Expm1(-2)) - a },
		"exp(v*t), t, from, from + 2":  func(a float64) float64 { return math.Log(math.Expm1(2)) + a },
		"exp(-v*abs(t - 45)), t, from, from + 2": func(a float64) float64 {
			if a == 44 {
				return math.Log(-2 * math.Expm1(-1))
			}
			return math.Log(-math.Expm1(-2)) - max(a-45, 43-a)
		},
		"exp(-v*abs(t - 45)), t, from, from + 1": func(a float64) float64 { return math.Log(-math.Expm1(-1)) - max(a-45, 44-a) },
	} {
		table := tableOf(map[string]any{"from": from, "y": column(90, func(i int) float64 { return logValue(from[i]) })})
		d := bind(t, file("", `v = "flat()"`, `y = "normal(log(integral(`+integral+`)), 1)"`), table)
		if got := logLikelihood(d, []float64{1}); !near(got, -45*math.Log(2*math.Pi), 1e-14) {
			t.Errorf("%s: log likelihood %v", integral, got)
		}
		checkAt(t, d, []float64{1.1})
	}
}

func TestAPeakBetweenThePointsIsReported(t *testing.T) {
	for _, limits := range []string{"0, 10", "0, 10 + dose", "v - 3, 10 + unit"} {
		for _, width := range []string{"0.01", "0.001", "0.0003"} {
			d := bind(t, file("", `v = "flat()"`, `y = "normal(integral(0.1 + exp(-((t - v)/`+width+`)^2)/`+width+`, t, `+limits+`), 1)"`), assorted(50))
			for _, center := range []float64{3.137, 4.5, 6.71} {
				if d.CheckIntegrals([]float64{center}) == nil {
					t.Errorf("a peak of width %s at %v, within %s, passes", width, center, limits)
				}
			}
		}
	}
}

func TestPowersOverManyDecadesPassInEitherOrder(t *testing.T) {
	decade := func(i int) float64 { return math.Pow(10, float64(i%9-4)) }
	table := tableOf(map[string]any{"t1": column(81, decade), "t2": column(81, func(i int) float64 { return decade(i / 9) }), "y": make([]float64, 81)})
	for _, limits := range []string{"t1, t2", "t2, t1"} {
		d := bind(t, file("", `v = "flat()"`, `y = "normal(integral(t^v, t, `+limits+`), 1)"`), table)
		for _, power := range []float64{-1.2, -0.5, 0.7} {
			if err := d.CheckIntegrals([]float64{power}); err != nil {
				t.Error(err)
			}
		}
	}
}
