package scaling

import (
	"bytes"
	"os"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

type quantity struct {
	file, label string
	of          func(Row) float64
	ideal       func(ranks float64) float64
}

var quantities = []quantity{
	{"speed-up.png", "speed-up", func(r Row) float64 { return r.SpeedUp }, func(n float64) float64 { return n }},
	{"efficiency.png", "efficiency (%)", func(r Row) float64 { return 100 * r.Efficiency }, func(float64) float64 { return 100 }},
	{"dead-time.png", "dead time (%)", func(r Row) float64 { return 100 * r.DeadTime }, func(float64) float64 { return 0 }},
}

// runs splits rows wherever key changes.
func runs(rows []Row, key func(Row) string) (parts [][]Row) {
	for len(rows) > 0 {
		n := slices.IndexFunc(rows, func(r Row) bool { return key(r) != key(rows[0]) })
		if n < 0 {
			n = len(rows)
		}
		parts, rows = append(parts, rows[:n]), rows[n:]
	}
	return parts
}

// plot draws a row of panels for each workload: strong scaling, then weak.
func (r *Report) plot(q quantity, path string) error {
	var grid [][]*plot.Plot
	for _, workload := range runs(r.Rows, func(r Row) string { return r.Workload }) {
		var panels []*plot.Plot
		for _, rows := range runs(workload, func(r Row) string { return r.Scaling }) {
			p, err := r.panel(q, rows)
			if err != nil {
				return err
			}
			panels = append(panels, p)
		}
		grid = append(grid, panels)
	}
	image := vgimg.NewWith(vgimg.UseWH(26*vg.Centimeter, vg.Length(len(grid))*8*vg.Centimeter), vgimg.UseDPI(130))
	pad := 4 * vg.Millimeter
	tiles := draw.Tiles{Rows: len(grid), Cols: 2, PadX: pad, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	for i, canvases := range plot.Align(grid, tiles, draw.New(image)) {
		for j, canvas := range canvases {
			grid[i][j].Draw(canvas)
		}
	}
	var png bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: image}).WriteTo(&png); err != nil {
		return err
	}
	return os.WriteFile(path, png.Bytes(), 0o666)
}

func (r *Report) panel(q quantity, rows []Row) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = rows[0].Workload+", "+rows[0].Scaling+" scaling", "ranks", q.label
	if r.caveat() != "" {
		p.X.Label.Text += " (sharing " + strconv.Itoa(r.Cores) + " cores)"
	}
	var lines []any
	var ticks plot.ConstantTicks
	var ideal plotter.XYs
	for i, series := range runs(rows, Row.series) {
		var points plotter.XYs
		for _, row := range series {
			x := float64(row.Ranks)
			if points = append(points, plotter.XY{X: x, Y: q.of(row)}); i == 0 {
				ticks = append(ticks, plot.Tick{Value: x, Label: strconv.Itoa(row.Ranks)})
				ideal = append(ideal, plotter.XY{X: x, Y: q.ideal(x)})
			}
		}
		lines = append(lines, series[0].series(), points)
	}
	line, err := plotter.NewLine(ideal)
	if err != nil {
		return nil, err
	}
	line.Dashes = plotutil.Dashes(2)
	p.Add(line)
	p.Legend.Add("ideal", line)
	p.Legend.TextStyle.Font.Size = 9
	p.Legend.Top = q.ideal(1) == 0 // away from where the lines run
	p.Legend.Left = p.Legend.Top
	p.X.Tick.Marker, p.Y.Min = ticks, 0
	return p, plotutil.AddLinePoints(p, lines...)
}
