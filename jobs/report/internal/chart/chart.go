// Package chart draws small SVG figures. Colours come from the page's style sheet, by class.
//
// Coordinates are rounded to a tenth of a pixel and marks that coincide are drawn once, so a
// figure's size is bounded by its area and not by its data.
package chart

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"
)

// Axis maps values to one direction of a figure.
type Axis struct {
	Min, Max float64
	Title    string
	Ticks    []Tick
}

// Tick is a labelled value.
type Tick struct {
	At    float64
	Label string
}

// Linear returns an axis with about n round ticks.
func Linear(lo, hi float64, n int, title string) Axis {
	if !(hi-lo > 1e-13*math.Abs(hi)) || math.IsInf(hi-lo, 0) {
		half := cmp.Or(math.Abs(lo)*1e-3, 1)
		lo, hi = lo-half, lo+half
	}
	a := Axis{Min: lo, Max: hi, Title: title}
	rough := (hi - lo) / float64(max(n, 1))
	unit := math.Pow(10, math.Floor(math.Log10(rough)))
	step := unit
	for _, factor := range []float64{2, 5, 10} {
		if rough > 1.3*step {
			step = factor * unit
		}
	}
	for k := math.Ceil(lo / step); k*step <= hi && len(a.Ticks) < 2*n; k++ {
		a.Ticks = append(a.Ticks, Tick{k * step, label(k*step, step)})
	}
	return a
}

// label gives a tick the digits that tell it from its neighbours.
func label(x, step float64) string {
	if x == 0 {
		return "0"
	}
	decimals := -int(math.Floor(math.Log10(step) + 1e-9))
	if math.Abs(x) >= 1e-4 && math.Abs(x) < 1e6 {
		return strconv.FormatFloat(x, 'f', max(decimals, 0), 64)
	}
	return strconv.FormatFloat(x, 'g', max(1, decimals+1+int(math.Floor(math.Log10(math.Abs(x))+1e-9))), 64)
}

// Figure is an SVG picture in the making.
type Figure struct {
	x, y                     Axis
	left, right, top, bottom float64 // of the plotting area, in pixels
	svg                      strings.Builder
}

// New starts a figure of the given size in pixels, and draws its axes.
func New(width, height float64, description string, x, y Axis) *Figure {
	f := &Figure{x: x, y: y, left: 8, right: width - 16, top: 8, bottom: height - 22}
	if len(y.Ticks) > 0 {
		f.left = 56
	}
	if x.Title != "" {
		f.bottom -= 16
	}
	if y.Title != "" {
		f.left += 10
	}
	f.printf(`<svg viewBox="0 0 %v %v" role="img" aria-label="%s">`, width, height, html.EscapeString(description))
	for _, t := range y.Ticks {
		f.printf(`<path class="grid" d="M%.1f %.1fH%.1f"/>`, f.left, f.py(t.At), f.right)
		f.text(f.left-6, f.py(t.At)+4, `text-anchor="end"`, t.Label)
	}
	f.printf(`<path class="axis" d="M%.1f %.1fH%.1f"/>`, f.left, f.bottom, f.right)
	for _, t := range x.Ticks {
		f.printf(`<path class="axis" d="M%.1f %.1fv4"/>`, f.px(t.At), f.bottom)
		f.text(f.px(t.At), f.bottom+16, `text-anchor="middle"`, t.Label)
	}
	f.text((f.left+f.right)/2, height-5, `class="title" text-anchor="middle"`, x.Title)
	f.text(-(f.top+f.bottom)/2, 12, `class="title" text-anchor="middle" transform="rotate(-90)"`, y.Title)
	return f
}

func (f *Figure) printf(format string, args ...any) { fmt.Fprintf(&f.svg, format, args...) }

func (f *Figure) text(x, y float64, attributes, s string) {
	if s != "" {
		f.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(s))
	}
}

func (a Axis) share(v float64) float64 { return min(max((v-a.Min)/(a.Max-a.Min), 0), 1) }
func (f *Figure) px(x float64) float64 { return f.left + f.x.share(x)*(f.right-f.left) }
func (f *Figure) py(y float64) float64 { return f.bottom - f.y.share(y)*(f.bottom-f.top) }

// Box fills a rectangle, which shows tip when pointed at.
func (f *Figure) Box(class string, x0, x1, y0, y1 float64, tip string) {
	width := f.px(x1) - f.px(x0)
	if width > 3 {
		width-- // so that neighbours stay apart
	}
	f.printf(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"><title>%s</title></rect>`,
		class, f.px(x0), min(f.py(y0), f.py(y1)), max(width, 0.4), math.Abs(f.py(y1)-f.py(y0)), html.EscapeString(tip))
}

// Point is a pair of values.
type Point struct{ X, Y float64 }

func (p Point) missing() bool { return math.IsNaN(p.X) || math.IsNaN(p.Y) }

// Line joins points.
func (f *Figure) Line(class string, points []Point) {
	f.printf(`<polyline class="line %s" points="`, class)
	for _, p := range points {
		if !p.missing() {
			f.printf("%.1f,%.1f ", f.px(p.X), f.py(p.Y))
		}
	}
	f.printf(`"/>`)
}

// Shapes for Marks, as SVG paths from the point.
const (
	Dot    = "h0"
	Cross  = "m-3-3l6 6m0-6l-6 6"
	Stroke = "m0-4v8"
)

// Marks draws a shape at each point, but only one in each square of that many pixels.
func (f *Figure) Marks(class, shape string, square float64, points []Point) {
	if len(points) == 0 {
		return
	}
	drawn := map[[2]int32]bool{}
	f.printf(`<path class="%s" d="`, class)
	for _, p := range points {
		x, y := f.px(p.X), f.py(p.Y)
		if cell := [2]int32{int32(x / square), int32(y / square)}; !p.missing() && !drawn[cell] {
			drawn[cell] = true
			f.printf("M%.1f %.1f%s", x, y, shape)
		}
	}
	f.printf(`"/>`)
}

// Picture stretches a PNG file, in base 64, over the plotting area.
func (f *Figure) Picture(encoded string) {
	f.printf(`<image x="%.1f" y="%.1f" width="%.1f" height="%.1f" preserveAspectRatio="none" href="data:image/png;base64,%s"/>`,
		f.left, f.top, f.right-f.left, f.bottom-f.top, encoded)
}

// HTML ends the figure. All text in it has been escaped.
func (f *Figure) HTML() template.HTML { return template.HTML(f.svg.String() + "</svg>") }
