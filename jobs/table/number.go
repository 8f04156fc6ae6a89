package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A notation is how a column writes its numbers.
type notation struct {
	point byte // the decimal mark
	sure  bool // the column itself shows the mark, so the other one can only group thousands
}

// parse reads any cell of a numeric column. A missing value is NaN.
func (n notation) parse(cell []byte) (float64, error) {
	if x, used := scanNumber(cell, n.point); used > 0 && used == len(cell) {
		return x, nil
	}
	text := respell(string(cell))
	if isMissing(text) {
		return math.NaN(), nil
	}
	x, ok := readWith(text, n.point)
	other, otherOK := readWith(text, '.'+','-n.point)
	switch {
	case ok && otherOK && x != other && !n.sure && !strings.Contains(text, string(n.point)):
		return 0, fmt.Errorf("%q could be %v or %v: save the file with commas between cells, decimal points and no thousands marks", text, other, x)
	case ok:
		return x, nil
	case otherOK && !n.sure:
		return other, nil
	case otherOK:
		return 0, fmt.Errorf("%q is not written like the numbers above it, whose decimal mark is %q", text, n.point)
	case strings.EqualFold(text, "true"):
		return 1, nil
	case strings.EqualFold(text, "false"):
		return 0, nil
	case strings.HasPrefix(strings.ToLower(strings.TrimLeft(text, "+-")), "inf"):
		return 0, fmt.Errorf("%q is not a finite number", clip(text, 60))
	}
	return 0, fmt.Errorf("%q is not a number", clip(string(cell), 60))
}

// respell turns full-width digits, unusual spaces and the typographic minus into ASCII.
func respell(cell string) string {
	for i := range len(cell) {
		if cell[i] >= 0x80 {
			if strings.ContainsAny(cell, "⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉") { // 10³ is not 103
				break
			}
			return strings.TrimSpace(strings.ReplaceAll(norm.NFKC.String(cell), "−", "-"))
		}
	}
	return strings.Trim(cell, " \t\r\n\x00")
}

// readWith reads a finite number that has the given decimal mark, and perhaps thousands marks or Fortran's exponent.
func readWith(text string, point byte) (float64, bool) {
	if text == "" || strings.Trim(text, "0123456789+-.,' eEdD") != "" {
		return 0, false
	}
	exponent := ""
	if e := strings.IndexAny(text, "eEdD"); e >= 0 {
		text, exponent = text[:e], "e"+text[e+1:]
	}
	whole, fraction, found := strings.Cut(text, string(point))
	whole, ok := ungroup(whole)
	if !ok || fraction != "" && !allDigits(fraction) || found && fraction == "" && point == ',' {
		return 0, false
	}
	x, err := strconv.ParseFloat(whole+"."+fraction+exponent, 64)
	return x, err == nil
}

// ungroup removes thousands marks, which must be all alike and three digits apart.
func ungroup(whole string) (string, bool) {
	digits := strings.TrimLeft(whole, "+-")
	first := strings.IndexAny(digits, ".,' ")
	if first < 0 {
		return whole, true
	}
	mark := digits[first : first+1]
	for group := range strings.SplitSeq(digits[first+1:], mark) {
		if len(group) != 3 || !allDigits(group) {
			return "", false
		}
	}
	return strings.ReplaceAll(whole, mark, ""), first >= 1 && first <= 3 && digits[0] != '0'
}

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// scanNumber reads the plain decimal number at the start of b, correctly rounded, and says how many
// bytes it took: none if there is no such number. Unlike strconv it finds the number's end itself,
// so a row is parsed without first being split.
func scanNumber(b []byte, point byte) (x float64, used int) {
	if len(b) == 0 {
		return 0, 0
	}
	negative := count(b[0] == '-') // signs are random, so no branch
	i := negative
	var mantissa uint64
	for ; i < len(b) && b[i]-'0' < 10; i++ {
		mantissa = mantissa*10 + uint64(b[i]-'0')
	}
	digits, exponent := i-negative, 0
	small := mantissa == 0 && digits == 1
	if i < len(b) && b[i] == point {
		start := i + 1
		if mantissa, i = scanDigits(b, start, mantissa); i == start {
			return 0, 0
		}
		digits, exponent = digits+i-start, start-i
		if digits > 19 && small { // leading zeros do not overflow
			for digits--; start < i && b[start] == '0'; start++ {
				digits--
			}
			digits = max(digits, 1)
		}
	}
	if digits == 0 {
		return 0, 0
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		power, n := scanExponent(b[i+1:])
		if n == 0 {
			return 0, 0
		}
		exponent, i = exponent+power, i+1+n
	}
	switch {
	case digits <= 19 && exponent == 0:
		x = float64(mantissa)
	case digits <= 15 && exponent < 0 && exponent >= -22: // both are exact, so only the division rounds
		x = float64(int64(mantissa)) / math.Pow10(-exponent)
	case digits <= 19 && exponent < 0 && -exponent < len(powersOfFive):
		x = divideByPowerOfTen(mantissa, -exponent)
	default:
		var err error
		if x, err = strconv.ParseFloat(strings.Replace(string(b[negative:i]), ",", ".", 1), 64); err != nil {
			return 0, 0
		}
	}
	return math.Float64frombits(math.Float64bits(x) | uint64(negative)<<63), i
}

// scanDigits appends the digits at b[i:] to value, up to eight at a time.
func scanDigits(b []byte, i int, value uint64) (uint64, int) {
	for i+8 <= len(b) {
		word := binary.LittleEndian.Uint64(b[i:]) ^ 0x3030303030303030
		n := bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) / 8
		word <<= 64 - 8*uint(n) // drops what follows the digits, and pads with leading zeros
		word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
		word = (word*100 + word>>16) & 0x0000ffff0000ffff
		word = (word*10000 + word>>32) & 0xffffffff
		value, i = value*(powersOfFive[n]<<n)+word, i+n
		if n < 8 {
			return value, i
		}
	}
	for ; i < len(b) && b[i]-'0' < 10; i++ {
		value = value*10 + uint64(b[i]-'0')
	}
	return value, i
}

func scanExponent(b []byte) (power, used int) {
	start := count(len(b) > 0 && (b[0] == '-' || b[0] == '+'))
	for used = start; used < len(b) && b[used]-'0' < 10; used++ {
		power = min(power*10+int(b[used]-'0'), 1<<30)
	}
	if used == start {
		return 0, 0
	}
	if b[0] == '-' {
		power = -power
	}
	return power, used
}

// powersOfFive holds all that fit in 63 bits.
var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for k := 1; k < len(powers); k++ {
		powers[k] = 5 * powers[k-1]
	}
	return powers
}()

// divideByPowerOfTen rounds m / 10^k once. 10^k is 5^k·2^k: the division by 5^k is done in integers
// to at least 62 bits, the last of which records whether anything remained, and 2^k is exact.
func divideByPowerOfTen(m uint64, k int) float64 {
	up, down := bits.LeadingZeros64(m), bits.LeadingZeros64(powersOfFive[k])
	m <<= up
	quotient, remainder := bits.Div64(m>>2, m<<62, powersOfFive[k]<<down)
	scale := math.Float64frombits(uint64(1023+down-up-62-k) << 52)
	return float64(int64(quotient|uint64(count(remainder != 0)))) * scale
}
