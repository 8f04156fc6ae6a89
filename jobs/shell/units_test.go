package shell

import (
	"testing"
	"time"
)

func TestSizesAndSpans(t *testing.T) {
	for text, want := range map[string]Size{"4G": 4 << 30, "500": 500 << 20, "1.5gb": 3 << 29, "64KiB": 64 << 10, "1025M": 1025 << 20, "-1": 0, "4X": 0} {
		var got, again Size
		if err := got.Set(text); got != want || (err == nil) != (want != 0) || again.Set(got.String()) != nil || again != got {
			t.Errorf("%s is %d, and repeated %d; %v", text, got, again, err)
		}
	}
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "0.5": time.Second / 2, "1h30m": 90 * time.Minute, "1d2h": 26 * time.Hour, "10:00": 10 * time.Minute,
		"1-02:00:00": 26 * time.Hour, "200%": 0, "-1": 0, "NaN": 0,
	} {
		var got Span
		if err := got.Set(text); time.Duration(got) != want || (err == nil) != (want != 0) {
			t.Errorf("%s is %v, %v", text, got, err)
		}
	}
}

func FuzzSpan(f *testing.F) {
	f.Add("1-02:00:00")
	f.Fuzz(func(t *testing.T, text string) {
		var s, again Span
		if s.Set(text) == nil && (s < 0 || again.Set(s.String()) != nil || again != s) {
			t.Errorf("%q is %v, and repeated %v", text, s, again)
		}
	})
}
