package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A dictionary numbers distinct cells in the order it meets them. The zero value is empty.
type dictionary struct {
	codes map[string]int32
	cells []string
	last  int32 // files are often sorted, so the last answer is tried first
}

func (d *dictionary) code(cell []byte) (int32, error) {
	if len(d.cells) > 0 && d.cells[d.last] == string(cell) {
		return d.last, nil
	}
	code, known := d.codes[string(cell)]
	if !known {
		if !utf8.Valid(cell) {
			return 0, fmt.Errorf("%q is not UTF-8 text: save the file as \"CSV UTF-8\"", clip(string(cell), 60))
		}
		code = d.add(string(cell))
	}
	d.last = code
	return code, nil
}

func (d *dictionary) add(cell string) int32 {
	code, known := d.codes[cell]
	if !known {
		if d.codes == nil {
			d.codes = map[string]int32{}
		}
		code = int32(len(d.cells))
		d.codes[cell], d.cells = code, append(d.cells, cell)
	}
	return code
}

// factor merges cells that spell the same label, sorts the labels, and rewrites codes to match.
func (d *dictionary) factor(codes []int32) Factor {
	type level struct {
		label string
		value float64
		code  int
	}
	var levels []level
	numeric := true
	renumber := make([]int32, len(d.cells))
	for code, cell := range d.cells {
		renumber[code] = -1
		if label := labelOf(cell); !isMissing(label) {
			value, err := strconv.ParseFloat(label, 64)
			numeric = numeric && err == nil
			levels = append(levels, level{label, value, code})
		}
	}
	slices.SortFunc(levels, func(a, b level) int {
		if numeric && a.value != b.value {
			return cmp.Compare(a.value, b.value)
		}
		return strings.Compare(a.label, b.label)
	})
	var labels []string
	for i, l := range levels {
		if i == 0 || l.label != levels[i-1].label {
			labels = append(labels, l.label)
		}
		renumber[l.code] = int32(len(labels) - 1)
	}
	for i, code := range codes {
		codes[i] = renumber[code]
	}
	return Factor{Codes: slices.Clip(codes), Levels: labels}
}

// refuseLookalikes catches one group typed in two ways, which would be fitted as two.
func (d *Data) refuseLookalikes(column string) error {
	f, seen := d.Labels[column], map[string]int32{}
	for code, label := range f.Levels {
		key := strings.ToLower(strings.TrimSuffix(norm.NFKC.String(label), "."))
		genotype := len(label) == 2 && len(key) == 2 && key[0] == key[1] // AA, Aa and aa
		if other, found := seen[key]; found && !genotype {
			return fmt.Errorf("%s, column %q: %q looks like %q (%s): spell them alike, or rename one if they differ",
				d.Locate(slices.Index(f.Codes, int32(code))), column, label, f.Levels[other], d.Locate(slices.Index(f.Codes, other)))
		}
		seen[key] = int32(code)
	}
	return nil
}

// labelOf makes "7.0" and "7" one label. It leaves "007" and "1.10" alone: those are often identifiers.
func labelOf(cell string) string {
	label := tidy(cell)
	if point := strings.IndexAny(label, ".,"); point > 0 {
		whole, fraction := label[:point], label[point+1:]
		if (fraction == "0" || fraction == "00" || label[point] == '.' && strings.Trim(fraction, "0") == "" && fraction != "") &&
			allDigits(strings.TrimPrefix(whole, "-")) {
			return whole
		}
	}
	return label
}

// tidy removes the differences between names that the eye cannot see.
func tidy(s string) string {
	return norm.NFC.String(strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == 0 || r == 0x1a }))
}

// isMissing is strict about case: "Na" is sodium.
func isMissing(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NAN", "NULL":
		return true
	}
	return false
}
