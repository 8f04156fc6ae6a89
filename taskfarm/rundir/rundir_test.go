package rundir

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func id(n int) (id ID) {
	binary.BigEndian.PutUint64(id[:], uint64(n)*0x9e3779b97f4a7c15)
	return id
}

func launch(t testing.TB, dir string, records ...Record) {
	t.Helper()
	w, err := Create(dir, true)
	check(t, err)
	w.Append(&Launch{})
	for _, r := range records {
		w.Append(r)
		check(t, w.Flush())
	}
	check(t, w.Close())
}

func resume(t *testing.T, dir string) *Writer {
	t.Helper()
	w, err := Create(dir, true)
	check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func finished(t *testing.T, dir string) (indexes []int) {
	t.Helper()
	f, err := Open(dir)
	check(t, err)
	defer f.Close()
	for r, err := range f.Records() {
		check(t, err)
		if r, ok := r.(*Finish); ok {
			indexes = append(indexes, r.Index)
		}
	}
	return indexes
}

func samples() []Record {
	now := time.Unix(1800000000, 123456789)
	return []Record{
		&Launch{Time: now.UTC(), Args: []string{"run", "caf\xe9"}, Hosts: []string{"a", "b"}, GroupSize: 2, JobID: "7"},
		&Dependency{"data", "abc"},
		&Start{id(1), 3, 4, now},
		&Finish{ID: id(1), Function: "f", Index: 3, Outcome: TimedOut, Attempts: 2, Group: 4, Rank: 9, Host: "b",
			Started: now, Duration: time.Hour, Error: "slow", Value: []byte{1, 2}, Output: Text{length: 5, frames: []int64{0, 70}}},
		&Steal{now.UTC(), 1, 2, 3},
		&Checkpoint{id(2)},
		&Stop{Time: now.UTC(), Reason: "wall time", Signal: 10, Error: "e"},
	}
}

func TestRecordsComeBackAsWritten(t *testing.T) {
	for _, want := range samples() {
		var w wire.Writer
		encodeRecord(&w, want)
		got, err := new(decoder).next(&wire.Reader{Data: w})
		check(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

// The journal in testdata must open in every later release.
func TestFormatOneOpens(t *testing.T) {
	f, err := Open("testdata/format-1")
	check(t, err)
	defer f.Close()
	want := samples()
	for got, err := range f.Records() {
		check(t, err)
		if len(want) == 0 || !reflect.DeepEqual(got, want[0]) {
			t.Fatalf("got %+v, want the first of %+v", got, want)
		}
		want = want[1:]
	}
	if len(want) > 0 {
		t.Fatalf("%d records are missing", len(want))
	}
}

func TestJournalCutOrZeroedAnywhereKeepsWhatCameBefore(t *testing.T) {
	dir := t.TempDir()
	launch(t, dir, &Finish{Index: 0}, &Finish{Index: 1}, &Finish{Index: 2})
	path := filepath.Join(dir, journalFile)
	whole, err := os.ReadFile(path)
	check(t, err)
	kept := 0
	for cut := range len(whole) + 1 {
		check(t, os.WriteFile(path, append(whole[:cut:cut], make([]byte, cut%2*500)...), 0o666))
		launch(t, dir, &Finish{Index: 9})
		got := finished(t, dir)
		if want := append([]int{0, 1, 2}[:len(got)-1], 9); !reflect.DeepEqual(got, want) || len(got) < kept {
			t.Fatalf("cut at %d: %v", cut, got)
		}
		kept = len(got) - 1
	}
	if kept != 3 {
		t.Fatalf("the whole journal gave %d records", kept)
	}
}

func TestDamageCostsOnlyItsFrame(t *testing.T) {
	dir := t.TempDir()
	launch(t, dir, &Finish{Index: 0}, &Finish{Index: 1, Error: "qwerty"}, &Finish{Index: 2})
	path := filepath.Join(dir, journalFile)
	data, err := os.ReadFile(path)
	check(t, err)
	data[bytes.Index(data, []byte("qwerty"))] ^= 1
	check(t, os.WriteFile(path, data, 0o666))
	launch(t, dir, &Finish{Index: 3})
	if got := finished(t, dir); !reflect.DeepEqual(got, []int{0, 2, 3}) {
		t.Fatal(got)
	}
}

func TestHistoryFindsTheLastRecordInAnyOrder(t *testing.T) {
	const n = 20000
	dir := t.TempDir()
	w, err := Create(dir, false)
	check(t, err)
	for i := range n + 100 {
		w.Append(&Finish{ID: id(i % n), Index: i, Value: []byte{byte(i)}})
	}
	check(t, w.Close())
	h := resume(t, dir).History
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(n + 100) {
		got, err := h.Finish(id(i))
		check(t, err)
		want := i
		if i < 100 {
			want += n
		}
		if i >= n && got != nil || i < n && (got == nil || got.Index != want || got.Value[0] != byte(want)) {
			t.Fatalf("task %d: %+v", i, got)
		}
	}
}

func TestCrashesAreCountedInARow(t *testing.T) {
	dir := t.TempDir()
	start := func(n int) Record { return &Start{ID: id(n)} }
	launch(t, dir, start(1), start(2), start(3), start(4))
	launch(t, dir, start(2), &Stop{})
	launch(t, dir, start(1), start(2), start(3), start(4), &Finish{ID: id(3)}, &Checkpoint{id(4)})
	if got, want := resume(t, dir).History.Crashes, (map[ID]int{id(1): 2, id(2): 1, id(4): 1}); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestTaskWhoseOutputWasLostIsNotFinished(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, false)
	check(t, err)
	f := Finish{ID: id(1)}
	w.AppendText(&f.Output, []byte("one "))
	w.AppendText(&f.Output, []byte("two"))
	w.Append(&f)
	check(t, w.Flush())
	var text strings.Builder
	_, err = f.Output.WriteTo(&text)
	if check(t, err); text.String() != "one two" {
		t.Fatal(text.String())
	}
	if tail, err := f.Output.Tail(5); err != nil || string(tail) != "e two" {
		t.Fatal(tail, err)
	}
	check(t, w.Close())
	check(t, os.Truncate(filepath.Join(dir, outputFile), 0))
	if got, _ := resume(t, dir).History.Finish(id(1)); got != nil {
		t.Fatal("the task counts as finished")
	}
}

func TestSummaryBringsTheTallyUpToDate(t *testing.T) {
	dir := t.TempDir()
	w := resume(t, dir)
	w.Append(&Launch{})
	w.Append(&Finish{})
	check(t, w.SaveTally(Tally{Total: 10, Done: 4, Resumed: 3}))
	w.Append(&Finish{Outcome: Failed})
	check(t, w.Flush())
	f, err := Open(dir)
	check(t, err)
	defer f.Close()
	s, err := f.Summary()
	if check(t, err); s.Tally.Done != 4 || s.Tally.Failed != 1 || s.Tally.Total != 10 || s.Finished != 2 || !f.Live() {
		t.Fatalf("%+v", s)
	}
}

func TestFoldersThatMustNotBeWrittenAreRefused(t *testing.T) {
	withFile := func(name, text string) func(string) {
		return func(dir string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666)) }
	}
	for want, prepare := range map[string]func(dir string){
		"already holds a run":             func(dir string) { launch(t, dir) },
		"in use":                          func(dir string) { resume(t, dir) },
		"newer taskfarm":                  withFile(journalFile, "taskfarm journal 2\n"),
		"not a taskfarm journal":          withFile(journalFile, "Dear diary"),
		"would overwrite its timing.json": withFile(TimingFile, "{}"),
		"would overwrite its plot.png":    withFile("plot.png", ""),
	} {
		dir := t.TempDir()
		prepare(dir)
		if _, err := Create(dir, false, "plot.png"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The input is tried both as the file's bytes and inside a sound frame.
func FuzzJournal(f *testing.F) {
	var records wire.Writer
	for _, r := range samples() {
		encodeRecord(&records, r)
		f.Add([]byte(records))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		frames := frameWriter{written: int64(len(journalHeader))}
		frames.append(data)
		check(t, os.WriteFile(filepath.Join(dir, journalFile), bytes.Join([][]byte{[]byte(journalHeader), frames.buffer, data}, nil), 0o666))
		folder, err := Open(dir)
		check(t, err)
		defer folder.Close()
		if _, end, err := readHistory(folder, 0); err == nil && end < int64(len(journalHeader)+len(frames.buffer)) {
			t.Fatalf("a sound frame was dropped: the journal ends at %d", end)
		}
	})
}
