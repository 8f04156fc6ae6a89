package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/jobs/report/internal/chart"
)

type trace struct {
	Name           string
	Trace, Density template.HTML
}

// axisOver spans values with a little room.
func axisOver(ticks int, title string, series ...[]float64) chart.Axis {
	values := slices.DeleteFunc(slices.Concat(series...), math.IsNaN)
	if len(values) == 0 {
		return chart.Linear(0, 1, ticks, title)
	}
	lo, hi := slices.Min(values), slices.Max(values)
	return chart.Linear(lo-(hi-lo)/30, hi+(hi-lo)/30, ticks, title)
}

func (d *draws) traces() (list []trace) {
	for _, e := range d.shown {
		chains := d.values[e.position]
		axis := axisOver(3, "", chains...)
		history := chart.New(600, 120, "Trace of "+e.Name, chart.Linear(0, float64(len(chains[0])), 5, ""), axis)
		var curves [][]chart.Point
		var divergences []chart.Point
		peak := 0.0
		for c, values := range chains {
			var points []chart.Point
			for i, x := range values {
				if i%(len(values)/501+1) == 0 {
					points = append(points, chart.Point{X: float64(i), Y: x})
				}
				if d.divergent[c][i] != 0 {
					divergences = append(divergences, chart.Point{X: float64(i), Y: x})
				}
			}
			history.Line(fmt.Sprint("trace chain", c), points)
			curves = append(curves, density(values, axis))
			for _, p := range curves[c] {
				peak = max(peak, p.Y)
			}
		}
		history.Marks("divergent", chart.Dot, 4, divergences)
		shape := chart.New(340, 120, "Density of "+e.Name, axis, chart.Axis{Max: max(peak, 1e-9)})
		for c, curve := range curves {
			shape.Line(fmt.Sprint("chain", c), curve)
		}
		list = append(list, trace{e.Name, history.HTML(), shape.HTML()})
	}
	return list
}

// density smooths a histogram. Its height is in no particular unit.
func density(values []float64, over chart.Axis) []chart.Point {
	const bins = 100
	width := (over.Max - over.Min) / bins
	var counts [bins]float64
	for _, x := range values {
		if bin := (x - over.Min) / width; bin >= 0 && bin < bins {
			counts[int(bin)]++
		}
	}
	// The usual rule of thumb for the bandwidth, on an axis that is about seven sd wide.
	bandwidth := bins / 7 * math.Pow(float64(len(values)), -0.2)
	curve := make([]chart.Point, bins)
	for i := range curve {
		curve[i].X = over.Min + (float64(i)+0.5)*width
		for j, n := range counts {
			curve[i].Y += n * math.Exp(-float64((i-j)*(i-j))/(2*bandwidth*bandwidth))
		}
	}
	return curve
}

func (d *draws) pairs(shown []estimate) (figures []template.HTML, columns int) {
	columns = len(shown) - 1
	divergent := slices.Concat(d.divergent...)
	for row := 1; row < len(shown); row++ {
		for _, across := range shown[:row] {
			x, y := slices.Concat(d.values[across.position]...), slices.Concat(d.values[shown[row].position]...)
			var plain, marked []chart.Point
			for i := range x {
				if divergent[i] != 0 {
					marked = append(marked, chart.Point{X: x[i], Y: y[i]})
				} else if i%(len(x)/1501+1) == 0 {
					plain = append(plain, chart.Point{X: x[i], Y: y[i]})
				}
			}
			figure := chart.New(240, 200, shown[row].Name+" against "+across.Name, axisOver(4, across.Name, x), axisOver(4, shown[row].Name, y))
			figure.Marks("dots", chart.Dot, 0.5, plain)
			figure.Marks("divergent", chart.Dot, 3, marked)
			figures = append(figures, figure.HTML())
		}
		figures = append(figures, make([]template.HTML, columns-row)...)
	}
	return figures, columns
}

// fitFigures shows the data against the fitted values, and what is left over.
func fitFigures(s fit.Series) []template.HTML {
	name := clip(s.Name, 60)
	var observed, residuals []chart.Point
	var left []float64
	for i := range min(len(s.Fitted), len(s.Observed)) {
		left = append(left, s.Observed[i]-s.Fitted[i])
		observed, residuals = append(observed, chart.Point{X: s.Fitted[i], Y: s.Observed[i]}), append(residuals, chart.Point{X: s.Fitted[i], Y: left[i]})
	}
	x := axisOver(5, "fitted "+name, s.Fitted)
	draw := func(y chart.Axis, points []chart.Point, slope float64) template.HTML {
		figure := chart.New(pageWidth/2-12, 280, y.Title+" against "+x.Title, x, y)
		figure.Marks("dots data", chart.Dot, 0.5, points)
		figure.Line("guide", []chart.Point{{X: x.Min, Y: slope * x.Min}, {X: x.Max, Y: slope * x.Max}})
		return figure.HTML()
	}
	return []template.HTML{
		draw(axisOver(5, "observed "+name, s.Observed, s.Fitted), observed, 1),
		draw(axisOver(5, "observed − fitted", left, []float64{0}), residuals, 0),
	}
}
