package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"

	"github.com/taskfarm-hpc/farm/jobs/report/internal/chart"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

const (
	pageWidth = 960
	// Up to these, each task is a box of its own.
	maxBoxes, maxBoxLanes = 3000, 128
	// Past them, groups are merged into at most this many rows of shades.
	maxLanes = 360
)

type timeline struct {
	Figure, Busy               template.HTML
	Shaded                     bool
	Failed, Stolen, Unfinished bool // which keys to show
}

func (r *run) timeline() *timeline {
	unit, unitName := timeUnit(r.elapsed)
	x := chart.Linear(0, r.elapsed/unit, 10, "")
	y := chart.Axis{Min: float64(r.groups) - 0.5, Max: -0.5, Title: "group"}
	for _, tick := range chart.Linear(0, float64(r.groups-1), 8, "").Ticks {
		if tick.At == math.Trunc(tick.At) && tick.At >= 0 && int(tick.At) < r.groups {
			y.Ticks = append(y.Ticks, chart.Tick{At: tick.At, Label: commas(int(tick.At))})
		}
	}
	figure := chart.New(pageWidth, 30+min(max(26*float64(r.groups), 50), maxLanes), "Tasks on each group over time", x, y)
	t := &timeline{Shaded: len(r.spans) > maxBoxes || r.groups > maxBoxLanes, Stolen: len(r.steals) > 0}
	shares := r.busyShares()
	if t.Shaded {
		figure.Picture(shade(shares))
	}
	var failed, stolen []chart.Point
	for i := range r.spans {
		s := &r.spans[i]
		class, state := "task", s.outcome.String()
		switch s.outcome {
		case rundir.Done:
		case unfinished:
			class, state, t.Unfinished = "unfinished", "unfinished", !t.Shaded
		case rundir.Cancelled:
			class = "cancelled"
		default:
			class, t.Failed = "failed", true
			failed = append(failed, chart.Point{X: s.end() / unit, Y: float64(s.group)})
		}
		if !t.Shaded {
			figure.Box(class, s.start/unit, s.end()/unit, float64(s.group)-0.4, float64(s.group)+0.4,
				fmt.Sprintf("%s\n%s, %s %s", r.name(s.id, s.function, int(s.index)), state, duration(s.length), clip(s.host, 40)))
		}
	}
	for _, s := range r.steals {
		stolen = append(stolen, chart.Point{X: s.Time.Sub(r.origin).Seconds() / unit, Y: float64(s.To)})
	}
	figure.Marks("steal", chart.Stroke, 5, stolen)
	figure.Marks("failure", chart.Cross, 7, failed)
	x.Title = "time since the first task started (" + unitName + ")"
	t.Figure, t.Busy = figure.HTML(), busyCurve(shares, x)
	return t
}

// busyShares cuts the timeline into cells, and gives the share of each that tasks fill.
func (r *run) busyShares() [][]float64 {
	const columns = 880
	lanes := make([][]float64, min(r.groups, maxLanes))
	members := make([]float64, len(lanes))
	for group := range r.groups {
		members[group*len(lanes)/r.groups]++
	}
	for i := range lanes {
		lanes[i] = make([]float64, columns+2)
	}
	// Each edge of a task changes the level from there on, so a long task costs no more than a short one.
	edge := func(lane []float64, seconds, change float64) {
		column, part := math.Modf(min(max(seconds/r.elapsed, 0), 1) * columns)
		lane[int(column)] += change * (1 - part)
		lane[int(column)+1] += change * part
	}
	for i := range r.spans {
		s := &r.spans[i]
		lane := int(s.group) * len(lanes) / r.groups
		edge(lanes[lane], s.start, 1/members[lane])
		edge(lanes[lane], s.end(), -1/members[lane])
	}
	for i, lane := range lanes {
		for j := 1; j < columns; j++ {
			lane[j] += lane[j-1]
		}
		lanes[i] = lane[:columns]
	}
	return lanes
}

func shade(shares [][]float64) string {
	const shades = 32
	palette := make(color.Palette, shades)
	for i := range palette {
		palette[i] = color.NRGBA{R: 0x4a, G: 0x82, B: 0xb8, A: uint8(255 * i / (shades - 1))} // --task in page.css
	}
	picture := image.NewPaletted(image.Rect(0, 0, len(shares[0]), len(shares)), palette)
	for y, lane := range shares {
		for x, share := range lane {
			picture.SetColorIndex(x, y, uint8(math.Round(min(max(share, 0), 1)*(shades-1))))
		}
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // it is not empty, and a buffer cannot fail
	return base64.StdEncoding.EncodeToString(encoded.Bytes())
}

func busyCurve(shares [][]float64, x chart.Axis) template.HTML {
	y := chart.Axis{Max: 1, Title: "busy", Ticks: []chart.Tick{{At: 0, Label: "0"}, {At: 0.5, Label: "50%"}, {At: 1, Label: "100%"}}}
	points := []chart.Point{{}}
	for column := range shares[0] {
		p := chart.Point{X: x.Max * (float64(column) + 0.5) / float64(len(shares[0]))}
		for _, lane := range shares {
			p.Y += lane[column] / float64(len(shares))
		}
		points = append(points, p)
	}
	figure := chart.New(pageWidth, 110, "Share of groups at work over time", x, y)
	figure.Line("area", append(points, chart.Point{X: x.Max}))
	return figure.HTML()
}
