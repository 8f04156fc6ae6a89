package console

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestProgressLeavesOutResumedTasks(t *testing.T) {
	p := Progress{Total: 2000, Done: 1090, Failed: 10, Resumed: 1000, Elapsed: 200 * time.Second}
	if got, want := p.String(), "1,090 of 2,000 tasks done, 10 failed, 30.0 a minute, about 30m0s left"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestFailuresGroupByCause(t *testing.T) {
	var f Failures
	for task := 9; task > 2; task-- {
		f.Add(task, "exit status 1", fmt.Sprintf("no file 'in/%d.csv'", task))
	}
	f.Add(1, "exit status 1", "\x1b[2Jdiverged")
	want := []string{"7 x exit status 1: no file 'in/3.csv' (tasks 3, 4, 5, 6, 7, ...)", "1 x exit status 1:  [2Jdiverged (task 1)"}
	if got := f.Lines(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
