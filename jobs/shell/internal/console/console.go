// Package console shows a run to the person who started it: tasks' output a whole task at a time,
// a line of progress that never gets in its way, and failures grouped by cause.
package console

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A Console may be used from several goroutines.
type Console struct {
	mu       sync.Mutex
	stdout   io.Writer
	stderr   io.Writer
	buffer   *bufio.Writer
	terminal *os.File // stderr, if it is one
	showing  bool     // the progress line is on screen
	midLine  bool     // a task's last line has no end, so progress would overwrite it
}

// New returns a console that prints to the given streams.
func New(stdout, stderr io.Writer) *Console {
	c := &Console{stdout: stdout, stderr: stderr, buffer: bufio.NewWriterSize(nil, 64<<10)}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		c.terminal = file
	}
	return c
}

// Task prints one task's output. A tag, if any, is put before every line.
func (c *Console) Task(tag string, output, errorOutput rundir.Text) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.copy(c.stdout, tag, output), c.copy(c.stderr, tag, errorOutput))
}

func (c *Console) copy(to io.Writer, tag string, text rundir.Text) error {
	if text.Len() == 0 {
		return nil
	}
	c.erase()
	c.buffer.Reset(to)
	lines := tagger{to: c.buffer, tag: tag}
	_, err := text.WriteTo(&lines)
	if file, ok := to.(*os.File); ok && c.terminal != nil && term.IsTerminal(int(file.Fd())) {
		c.midLine = lines.midLine
	}
	return cmp.Or(err, c.buffer.Flush())
}

type tagger struct {
	to      *bufio.Writer
	tag     string
	midLine bool
}

func (t *tagger) Write(b []byte) (n int, err error) {
	if t.tag == "" {
		t.midLine = !bytes.HasSuffix(b, []byte("\n"))
		return t.to.Write(b)
	}
	for line := range bytes.Lines(b) {
		if !t.midLine {
			_, _ = t.to.WriteString(t.tag) // the next write reports it
		}
		_, err = t.to.Write(line)
		t.midLine = line[len(line)-1] != '\n'
	}
	return len(b), err
}

// Say prints a line of our own.
func (c *Console) Say(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	if c.midLine {
		format, c.midLine = "\n"+format, false
	}
	fmt.Fprintf(c.stderr, format+"\n", args...)
}

func (c *Console) erase() {
	if c.showing {
		fmt.Fprint(c.stderr, "\r\x1b[K")
		c.showing = false
	}
}

// Follow shows progress until stop is called: in place on a terminal, and ever more rarely in a log.
func (c *Console) Follow(progress func() Progress) (stop func()) {
	done := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		for wait := 10 * time.Second; ; wait = min(2*wait, 5*time.Minute) {
			if c.terminal != nil {
				wait = 250 * time.Millisecond
			}
			select {
			case <-done:
				c.show("")
				return
			case <-time.After(wait):
				c.show(progress().String())
			}
		}
	})
	return func() { close(done); following.Wait() }
}

func (c *Console) show(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.erase(); {
	case line == "":
	case c.terminal == nil:
		fmt.Fprintln(c.stderr, "taskfarm:", line)
	case !c.midLine:
		if width, _, err := term.GetSize(int(c.terminal.Fd())); err == nil && width > 1 {
			line = line[:min(len(line), width-1)]
		}
		fmt.Fprint(c.stderr, line)
		c.showing = true
	}
}
