package protocol

import (
	"fmt"
	"testing"
)

func TestGroupsKeepToTheirNodes(t *testing.T) {
	dealt := Layouts{Hosts: []string{"a", "b", "a", "b", "a", "a", "b"}}
	for size, want := range map[int]string{
		PerNode: "[[0 2 4 5] [1 3 6]]",
		2:       "[[0 2] [4 5] [1 3] [6]]",
		9:       "[[0 2 4 5 1 3 6]]",
	} {
		if got := fmt.Sprint(dealt.Layout(size).Groups); got != want {
			t.Errorf("size %d: got %s, want %s", size, got, want)
		}
	}
}
