package shell

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A Size is a number of bytes that can be a flag's value.
type Size uint64

var sizePattern = regexp.MustCompile(`^([0-9]*\.?[0-9]+) ?(?:([KMGT])(?:I?B)?)?$`)

// Set reads a size as SLURM does: 4G is 4 GiB, and a bare number counts MiB.
func (s *Size) Set(text string) error {
	m := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if m == nil {
		return errors.New("write a size such as 500M or 4G")
	}
	if m[2] == "" {
		m[2] = "M"
	}
	n, err := humanize.ParseBytes(m[1] + m[2] + "iB")
	*s = Size(n)
	return err
}

// String is exact, so that it can be typed again.
func (s Size) String() string {
	for i, unit := range []string{"T", "G", "M"} {
		if shift := 40 - 10*i; s != 0 && s%(1<<shift) == 0 {
			return fmt.Sprintf("%d%s", s>>shift, unit)
		}
	}
	if s == 0 {
		return "0"
	}
	return strconv.FormatFloat(float64(s)/1024, 'f', -1, 64) + "K"
}

// Type names the value in help.
func (Size) Type() string { return "size" }

// A Span is a length of time that can be a flag's value.
type Span time.Duration

var (
	clockPattern = regexp.MustCompile(`^(?:(?:([0-9]+)-)?([0-9]+):)?([0-9]+):([0-9]+)$`)
	daysPattern  = regexp.MustCompile(`^([0-9]*\.?[0-9]+)d(.*)$`)
)

// Set reads seconds, a length such as 1h30m or 2d, or SLURM's [[days-]hours:]minutes:seconds.
func (s *Span) Set(text string) error {
	days := ""
	if m := clockPattern.FindStringSubmatch(text); m != nil {
		days, text = m[1], "0"+m[2]+"h"+m[3]+"m"+m[4]+"s"
	} else if m := daysPattern.FindStringSubmatch(text); m != nil {
		days, text = m[1], "0s"+m[2]
	} else if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	n, _ := strconv.ParseFloat("0"+days, 64)
	if err != nil || d < 0 || n+d.Hours()/24 > 36500 {
		return errors.New("write seconds, or a length such as 90s, 1h30m or 01:30:00")
	}
	*s = Span(d + time.Duration(n*float64(24*time.Hour)))
	return nil
}

func (s Span) String() string {
	if s == 0 {
		return "0"
	}
	return time.Duration(s).String()
}

// Type names the value in help.
func (Span) Type() string { return "time" }
