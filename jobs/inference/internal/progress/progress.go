// Package progress shows how far a run has got: a bar on a terminal, and
// occasional plain lines anywhere else. A quick run shows neither.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

const (
	barEvery      = 200 * time.Millisecond
	firstLine     = 2 * time.Second
	longestSilent = time.Minute
)

// Meter follows one stage at a time. Its methods do nothing on a nil Meter.
type Meter struct {
	running func() float64
	stop    chan struct{}
	shown   sync.WaitGroup

	mu          sync.Mutex
	stage       string
	done, total int
	began       time.Time
}

// Start begins to report on w. running returns the summed progress of
// unfinished units of work.
func Start(w io.Writer, running func() float64) *Meter {
	m := &Meter{running: running, stop: make(chan struct{})}
	m.Stage("reading the data", 0)
	show := m.showLines
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		show = m.showBar
	}
	m.shown.Go(func() { show(w) })
	return m
}

// Stage begins a stage of total units of work; 0 if that is unknown.
func (m *Meter) Stage(name string, total int) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.stage, m.done, m.total, m.began = name, 0, total, time.Now()
	}
}

// Advance counts one unit as done.
func (m *Meter) Advance() {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.done++
	}
}

// Stop removes the bar. Nothing is written after it returns.
func (m *Meter) Stop() {
	if m != nil {
		close(m.stop)
		m.shown.Wait()
	}
}

func (m *Meter) read() (text string, fraction float64) {
	running := m.running()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.total == 0 {
		return m.stage, 0
	}
	fraction = min(1, (float64(m.done)+running)/float64(m.total))
	text = fmt.Sprintf("%s: %.0f%%", m.stage, 100*fraction)
	if fraction > 0.03 {
		left := time.Duration(float64(time.Since(m.began)) * (1 - fraction) / fraction)
		text += fmt.Sprintf(", about %s left", max(time.Second, left.Round(time.Second)))
	}
	return text, fraction
}

// pause reports false once the meter is stopped.
func (m *Meter) pause(d time.Duration) bool {
	select {
	case <-m.stop:
		return false
	case <-time.After(d):
		return true
	}
}

func (m *Meter) showLines(w io.Writer) {
	for wait := firstLine; m.pause(wait); wait = min(2*wait, longestSilent) {
		text, _ := m.read()
		fmt.Fprintln(w, text)
	}
}

func (m *Meter) showBar(w io.Writer) {
	if !m.pause(barEvery) {
		return
	}
	const steps = 1000
	screen := mpb.New(mpb.WithOutput(w), mpb.WithWidth(30), mpb.WithRefreshRate(barEvery))
	label := decor.Any(func(decor.Statistics) string { text, _ := m.read(); return text })
	bar := screen.AddBar(steps+1, mpb.AppendDecorators(label)) // one more, since a full bar cannot start another stage
	for more := true; more; more = m.pause(barEvery) {
		_, fraction := m.read()
		bar.SetCurrent(int64(fraction * steps))
	}
	bar.Abort(true)
	screen.Wait()
}
