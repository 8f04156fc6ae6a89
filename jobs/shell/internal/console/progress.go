package console

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Progress is how far a launch has come.
type Progress struct {
	Total, Done, Failed, Cancelled int
	Resumed                        int // how many of those ended in earlier launches
	Elapsed                        time.Duration
}

// Ended counts the tasks that have an outcome.
func (p Progress) Ended() int { return p.Done + p.Failed + p.Cancelled }

// Rate is in tasks a second, and 0 until one has ended.
func (p Progress) Rate() float64 {
	return float64(max(p.Ended()-p.Resumed, 0)) / max(p.Elapsed.Seconds(), 1e-3)
}

// Left estimates the time to the end, if Rate is not 0.
func (p Progress) Left() time.Duration {
	return time.Duration(min(float64(p.Total-p.Ended())/p.Rate(), 1e9) * float64(time.Second))
}

// Counts leaves out the rate.
func (p Progress) Counts() string {
	text := fmt.Sprintf("%s of %s tasks done", humanize.Comma(int64(p.Done)), humanize.Comma(int64(p.Total)))
	if p.Failed > 0 {
		text += ", " + humanize.Comma(int64(p.Failed)) + " failed"
	}
	if p.Cancelled > 0 {
		text += ", " + humanize.Comma(int64(p.Cancelled)) + " cancelled"
	}
	return text
}

func (p Progress) String() string {
	rate, unit := p.Rate(), "a second"
	switch {
	case rate == 0:
		return p.Counts() + ", after " + Duration(p.Elapsed)
	case rate < 1.0/60:
		rate, unit = rate*3600, "an hour"
	case rate < 1:
		rate, unit = rate*60, "a minute"
	}
	return fmt.Sprintf("%s, %.1f %s, about %s left", p.Counts(), rate, unit, Duration(p.Left()))
}

// Duration keeps two or three digits.
func Duration(d time.Duration) string {
	unit := time.Microsecond
	for unit < time.Second && d >= 100*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}
