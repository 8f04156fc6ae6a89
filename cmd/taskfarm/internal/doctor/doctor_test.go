package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnequalNodesGetWarningsButNoProblem(t *testing.T) {
	ranks := []rank{
		{Host: "a", Cores: 3, Mask: []int{0, 1, 4}, Width: 4, Binary: "x", SeesMarker: true},
		{Host: "a", Cores: 1, Mask: []int{2}, Width: 4, Binary: "x", SeesMarker: true},
		{Host: "b", Cores: 1, Mask: []int{0}, Width: 1, Binary: "y"},
		{Host: "b", Cores: 1, Mask: []int{0}, Width: 1, Binary: "y"},
	}
	var r Report
	r.comparePlacement(ranks)
	r.compareWidths(ranks)
	r.compareBinaries(ranks)
	r.compareFolders(ranks, "/scratch")
	for _, want := range []string{
		"4: 2 on a, 2 on b", "bound to CPUs 0-1+4, 2", "warning: b has 2 ranks on 1 core\n",
		"width 1, not 4, because of b", "ranks on b run another binary", "b cannot see what rank 0 writes in /scratch",
	} {
		if !strings.Contains(r.String(), want) {
			t.Errorf("no %q in:\n%s", want, &r)
		}
	}
	if r.Fatal() {
		t.Errorf("fatal:\n%s", &r)
	}
}

func TestRunFolder(t *testing.T) {
	dir := t.TempDir()
	if r, err := Examine(t.Context(), 2, filepath.Join(dir, "new", "run")); err != nil || r.Fatal() || !strings.Contains(r.String(), "µs to rank 1") {
		t.Errorf("a folder yet to be made:\n%s", r)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
	if r, err := Examine(t.Context(), 2, filepath.Join(os.DevNull, "run")); err != nil || !r.Fatal() {
		t.Errorf("a folder that cannot be made:\n%s", r)
	}
}
