// Package stancsv writes one chain in CmdStan's CSV format. CmdStanPy parses the
// comments as well as the rows, and insists on their wording and order.
package stancsv

import (
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
)

// samplerColumns come first in every row.
const samplerColumns = "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__"

// Header describes a chain. Model, Warmup and Draws must be the same for all chains of a run.
type Header struct {
	Model                          string
	Columns                        []string // after samplerColumns
	Chain, Warmup, Draws, MaxDepth int
	Seed                           uint64
	TargetAccept, StepSize         float64
	Variances                      []float64 // the inverse metric's diagonal
}

const settings = `# model = %s
# method = sample
#   sample
#     num_samples = %d
#     num_warmup = %d
#     save_warmup = false
#     thin = 1
#     adapt
#       engaged = true
#       delta = %g
#     algorithm = hmc
#       hmc
#         engine = nuts
#           nuts
#             max_depth = %d
#         metric = diag_e
# id = %d
# random
#   seed = %d
%s,%s
# Adaptation terminated
# Step size = %g
# Diagonal elements of inverse mass matrix:
# `

// Readers look for the timing block. It holds no times, so that one seed gives one file, byte for byte.
const timing = "# \n#  Elapsed Time: see timing.json\n# \n"

// Write writes the chain. Every number reads back as exactly the same float64.
func Write(w io.Writer, h Header, rows iter.Seq[[]float64]) error {
	const flushAt = 1 << 16
	text := fmt.Appendf(make([]byte, 0, 2*flushAt), settings, h.Model, h.Draws, h.Warmup, h.TargetAccept, h.MaxDepth, h.Chain, h.Seed,
		samplerColumns, strings.Join(h.Columns, ","), h.StepSize)
	text = appendRow(text, h.Variances)
	for row := range rows {
		if text = appendRow(text, row); len(text) >= flushAt {
			if _, err := w.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	_, err := w.Write(append(text, timing...))
	return err
}

func appendRow(text []byte, row []float64) []byte {
	for _, x := range row {
		text = append(strconv.AppendFloat(text, x, 'g', -1, 64), ',')
	}
	text[len(text)-1] = '\n'
	return text
}
