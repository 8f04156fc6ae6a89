package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func written(format string, names []string, rows ...[]any) []byte {
	var b bytes.Buffer
	must(0, Write(&b, format, names, func(yield func([]any, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}))
	return b.Bytes()
}

func results(format string) []byte {
	return written(format, []string{"n", "id", "=é'", "x", "ok", "gaps", "n", "more"},
		[]any{Typed("-5"), Typed("007"), "=1+1", 0.1, true, 3, Typed(".5"), []int{1}},
		[]any{json.Number("9007199254740993"), Typed("8"), "a,\"ü\"\n", math.NaN(), false, nil, Typed("1.10")})
}

func TestWriteText(t *testing.T) {
	for format, want := range map[string]string{
		"csv": "n,id,'=é',x,ok,gaps,n_2,more\n-5,007,'=1+1,0.1,true,3,.5,[1]\n9007199254740993,8,\"a,\"\"ü\"\"\n\",NaN,false,,1.10,\n",
		"jsonl": `{"n":-5,"id":"007","=é'":"=1+1","x":0.1,"ok":true,"gaps":3,"n_2":0.5,"more":[1]}` + "\n" +
			`{"n":9007199254740993,"id":8,"=é'":"a,\"ü\"\n","x":null,"ok":false,"gaps":null,"n_2":1.10,"more":null}` + "\n",
	} {
		if got := string(results(format)); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestParquetRoundTrip(t *testing.T) {
	contents := string(written("parquet", []string{"site", "y", "x"}, []any{"Bé", 1200.25, 1.5}, []any{"A", 3, -2.25}, []any{"Bé", 15000, 0.125}))
	path := save(t, contents)
	data := must(load(path, cleanRequest))
	checkClean(t, data)
	if got := data.Locate(2); got != path+" row 3" {
		t.Error(got)
	}
	if got := fmt.Sprint(must(cellsOf(path))); got != "[[site y x] [Bé 1200.25 1.5] [A 3 -2.25] [Bé 15000 0.125]]" {
		t.Error(got)
	}
	if _, err := load(save(t, contents[:len(contents)-20]), cleanRequest); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Error(err)
	}
}

func TestAgainstNumPyAndArrow(t *testing.T) {
	python := os.Getenv("TASKFARM_PEERS_PYTHON")
	if python == "" {
		t.Skip("needs TASKFARM_PEERS_PYTHON: a Python with numpy and pyarrow")
	}
	dir := t.TempDir()
	for _, format := range Formats {
		must(0, os.WriteFile(filepath.Join(dir, "results."+format), results(format), 0o600))
		must(0, os.WriteFile(filepath.Join(dir, "empty."+format), written(format, []string{"a"}), 0o600))
	}
	if out, err := exec.CommandContext(t.Context(), python, "testdata/exchange.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, name := range []string{"plain.npz", "packed.npz", "snappy.parquet", "zstd.parquet"} {
		checkClean(t, must(load(filepath.Join(dir, name), cleanRequest)))
	}
	for name, want := range map[string]string{
		"types.npz":     "[[i u b h C.1 C.2 F.1 F.2] [-3 200 true 0.5 1 2 1 2] [4 1 false NaN 3 4 3 4]]",
		"types.parquet": "[[i u d h day time] [-3 4000000000 -1.25 0.5 2020-01-02 2020-01-02T03:04:05] [ 1 3.00 1 2020-01-03 ]]",
	} {
		if cells, err := cellsOf(filepath.Join(dir, name)); fmt.Sprint(cells) != want {
			t.Errorf("%s: %v, %v; want %s", name, cells, err, want)
		}
	}
	for column, want := range map[string]string{"short": "has 1 values", "objects": "astype", "site": `row 1, column "site": "Bé" is not a number`} {
		if _, err := load(filepath.Join(dir, "plain.npz"), Request{Numbers: []string{"x", column}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", column, err, want)
		}
	}
}
