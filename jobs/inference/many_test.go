package inference_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/taskfarm-hpc/farm/jobs/inference"
	"github.com/taskfarm-hpc/farm/jobs/inference/fit"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

const meanModel = "[parameters]\nmu = \"flat()\"\n[likelihood]\ny = \"normal(mu, 2)\""

func TestEachFitsEverySoundSet(t *testing.T) {
	const sets = inference.DrawsKeptUpTo + 10
	data := generate("site,y", 4*sets, func(i int, _ *rand.Rand) []any { return []any{fmt.Sprint("s", i%sets), i % sets} })
	job := newJob(t, meanModel, data+"gap,\ntypo,1\ntypo,1o\n,3\n")
	job.Each = "site"
	r := run(t, job)
	r.mustFail(t, "60 of 63", "3 could not be fitted")
	rows := r.table(t, "summary.csv")
	if len(rows) != 1+sets || rows[0][0] != "dataset" {
		t.Fatalf("summary.csv has %d rows, beginning %v", len(rows), rows[0])
	}
	for _, row := range rows[1:] {
		if math.Abs(number(t, row[2])-number(t, row[0][1:])) > 0.2 || math.Abs(number(t, row[3])-1) > 0.15 || row[11] != "true" {
			t.Errorf("wrong posterior: %v", row)
		}
	}
	record, err := fit.Read(r.dir)
	if err != nil {
		t.Fatal(err)
	}
	wants := map[string]string{"gap": "line 242", "typo": "line 244", "(missing)": "line 245"}
	for _, set := range record.Sets {
		if want, bad := wants[set.Name]; bad == set.Passed || !strings.Contains(set.Error, want) {
			t.Errorf("%+v", set)
		}
	}
	if _, err := os.Stat(filepath.Join(r.dir, "sets")); err == nil {
		t.Error("draws were written for all these sets")
	}

	// Spread over tasks and groups, with their draws, the fits are the same.
	before := read(t, r.dir, "summary.csv")
	job.KeepDraws, job.GroupSize = true, 2
	again, err := launch(t.Context(), job, taskfarm.Config{Ranks: 2, Dir: r.dir, Resume: true})
	if err != nil {
		t.Fatal(err)
	}
	if read(t, r.dir, "summary.csv") != before || len(again.table(t, again.Sets[1].Folder+"/draws/chain-4.csv")) != 1001 {
		t.Error("the summary changed, or draws are missing")
	}
}

func TestMendedFileIsFittedOnResume(t *testing.T) {
	job, dir := newJob(t, meanModel, ""), t.TempDir()
	job.Data = []string{write(t, filepath.Join(dir, "a.csv"), "y\n1\n"), write(t, filepath.Join(dir, "b.csv"), "z\n1\n"), write(t, filepath.Join(dir, "c.csv"), "y\n1\n")}
	r := run(t, job)
	r.mustFail(t, "2 of 3")
	write(t, job.Data[1], "y\n5\n")
	config := taskfarm.Config{Ranks: 2, Dir: r.dir, Resume: true}
	r, err := launch(t.Context(), job, config)
	if err != nil {
		t.Fatal(err)
	}
	if rows := r.mustPass(t).table(t, "summary.csv"); len(rows) != 4 || math.Abs(number(t, rows[2][2])-5) > 0.4 {
		t.Errorf("summary.csv holds %v", rows)
	}
	write(t, job.Data[0], "y\n2\n")
	if _, err := launch(t.Context(), job, config); err == nil || !strings.Contains(err.Error(), "a.csv has changed") {
		t.Errorf("the error is %v", err)
	}
}

func TestLabelsStayTextInASpreadsheet(t *testing.T) {
	job := newJob(t, "[parameters]\nmu = { prior = \"normal(0, 1)\", by = \"g\" }\n[likelihood]\ny = \"normal(mu[g], 2)\"",
		"site,g,y\n=1+1,\"a,\"\"b\"\"\",1\n@SUM(A1),=2,1\n-A1,+3,1\n")
	job.Each = "site"
	rows := run(t, job).table(t, "summary.csv")
	if len(rows) != 4 || !strings.Contains(fmt.Sprint(rows), `mu[a,"b"]`) {
		t.Fatalf("summary.csv holds %q", rows)
	}
	for _, row := range rows {
		if strings.ContainsAny(row[0][:1]+row[1][:1], "=+-@") {
			t.Errorf("a spreadsheet would compute %q", row[:2])
		}
	}
}
