package list

import (
	"os"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

func store(t *testing.T, dir string, h Header, publish func(*Draft) error, rows ...[]string) {
	d, err := NewDraft(dir, h)
	if err != nil {
		t.Error(err)
		return
	}
	defer d.Discard()
	for _, row := range rows {
		if err := d.Add(row); err != nil {
			t.Error(err)
		}
	}
	if err := publish(d); err != nil {
		t.Error(err)
	}
}

func read(dir string) (h Header, rows [][]string, err error) {
	p, err := Open(dir, 0)
	if err != nil {
		return h, nil, err
	}
	defer p.Close()
	for _, row := range p.Rows(func(int) bool { return true }, &err) {
		rows = append(rows, slices.Clone(row))
	}
	return p.Header, rows, err
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("a\tb\n", `\t\`)
	f.Add("", "\xff\r")
	f.Fuzz(func(t *testing.T, a, b string) {
		dir, header, rows := t.TempDir(), Header{Command: a, Inputs: []string{a, b}, Table: true, Array: b}, [][]string{{a, b}, {b, a}}
		store(t, dir, header, (*Draft).Replace, rows...)
		if h, got, err := read(dir); err != nil || !reflect.DeepEqual(h, header) || !reflect.DeepEqual(got, rows) {
			t.Errorf("got %+v, %q, %v", h, got, err)
		}
	})
}

// This is the format as first released. It must always open.
func TestFormatOneAndItsTruncation(t *testing.T) {
	const part = "taskfarm list 1:            2 tasks\ncommand\techo {}\ninputs\targ1\narray\t\n\na\\tb\nc\n"
	dir := t.TempDir()
	store(t, dir, Header{}, (*Draft).Replace)
	for size := range len(part) + 1 {
		if err := os.WriteFile(partName(dir, 0), []byte(part[:size]), 0o600); err != nil {
			t.Fatal(err)
		}
		h, rows, err := read(dir)
		if whole := size == len(part); whole != (err == nil) || whole && (h.Command != "echo {}" || rows[0][0] != "a\tb") {
			t.Errorf("%d bytes gave %+v, %q, %v", size, h, rows, err)
		}
	}
}

func TestSimultaneousAddsAllArrive(t *testing.T) {
	dir, h := t.TempDir(), Header{Inputs: []string{"arg1"}}
	store(t, dir, h, (*Draft).Replace)
	var adders sync.WaitGroup
	for range 8 {
		adders.Go(func() { store(t, dir, h, (*Draft).Append, []string{"a"}, []string{"b"}) })
	}
	adders.Wait()
	if n, err := Count(dir); n != 16 || err != nil {
		t.Errorf("%d tasks, %v", n, err)
	}
}

func TestCancellationsAreReadOnce(t *testing.T) {
	c := Cancellations{Dir: t.TempDir()}
	store(t, c.Dir, Header{}, (*Draft).Replace)
	for _, id := range []rundir.ID{{1}, {2}} {
		if err := Cancel(c.Dir, []rundir.ID{id}); err != nil {
			t.Fatal(err)
		}
		if got, err := c.New(); err != nil || !slices.Equal(got, []rundir.ID{id}) {
			t.Errorf("got %v, %v", got, err)
		}
	}
}
