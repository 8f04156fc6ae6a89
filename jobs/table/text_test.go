package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func save(t testing.TB, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(path string, request Request) (*Data, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return f.Load(request)
}

// cellsOf returns the header and the rows.
func cellsOf(path string) ([][]string, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	all := [][]string{f.Columns()}
	for row, err := range f.Rows() {
		if err != nil {
			return nil, err
		}
		all = append(all, row.Cells)
	}
	return all, nil
}

func gzipped(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(s)))
	must(0, w.Close())
	return b.String()
}

const clean = "site,x,y\nBé,1.5,1200.25\nA,-2.25,3\nBé,0.125,15000\n"

var cleanRequest = Request{Numbers: []string{"x", "y"}, Labels: []string{"site"}}

func checkClean(t *testing.T, data *Data) {
	t.Helper()
	numbers := map[string][]float64{"x": {1.5, -2.25, 0.125}, "y": {1200.25, 3, 15000}}
	labels := map[string]Factor{"site": {[]int32{1, 0, 1}, []string{"A", "Bé"}}}
	if data.Rows != 3 || !reflect.DeepEqual(data.Numbers, numbers) || !reflect.DeepEqual(data.Labels, labels) {
		t.Errorf("got %+v", data)
	}
	if want := must(load(save(t, clean), cleanRequest)).Digest; data.Digest != want {
		t.Errorf("digest %s, but the clean file's is %s", data.Digest, want)
	}
}

var ordinaryFiles = func() map[string]string {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	return map[string]string{
		"clean":                  clean,
		"CRLF":                   with("\n", "\r\n"),
		"CR":                     with("\n", "\r"),
		"no final newline":       strings.TrimSpace(clean),
		"byte-order mark":        "\ufeff" + clean,
		"UTF-16":                 must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t"))),
		"gzip":                   gzipped(clean),
		"zstd":                   string(must(zstd.NewWriter(nil)).EncodeAll([]byte(clean), nil)),
		"semicolons":             with(",", ";"),
		"bars":                   with(",", " | "),
		"aligned":                with(",", "  \t ", "\n", " \n  "),
		"decimal commas":         with(",", ";", ".", ","),
		"tabs, decimal commas":   with(",", "\t", ".", ","),
		"quoted decimal commas":  "site,x,y\nBé,\"1,5\",\"1200,25\"\nA,\"-2,25\",3\nBé,\"0,125\",15000\n",
		"thousands commas":       with("1200.25", `"1,200.25"`, "15000", `"15,000"`),
		"thousands points":       with("1200.25", "1.200,25", "15000", "15.000", ",", ";", ".", ","),
		"thousands spaces":       with("1200.25", "1\u00a0200,25", ",", ";", ".", ","),
		"all quoted":             `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`),
		"spaces":                 with(",", " , "),
		"title":                  "Run 7, second try\n\n" + clean,
		"padded title":           "Run 7,,\n,,\n" + clean,
		"settings":               "Instrument,XRD\nGain,3\nDate,today\nA,1\nB,2\nC,3\n" + clean,
		"group names":            "Where,Measured,\n" + clean,
		"sep line":               "sep=;\n" + with(",", ";"),
		"units":                  with("y\n", "y\n,mm,s\n"),
		"comments":               "# a, b, c\n" + with("A,", "# C,1,2\n#pause\nA,"),
		"quotes in comments":     "# pipes, \"3\n" + with("A,", "# and, \"4\nA,", "Bé,0", "\"Bé\",0"),
		"header in a comment":    "# saved today\n# " + with(",", " "),
		"empty rows":             with("\n", "\n\n,,\n  \n"),
		"trailing separators":    with("\n", ",\n"),
		"trailing in rows only":  with("y\n", "y\n", "\n", ",\n"),
		"capitals":               with("site,x,y", "Site,X ,Y"),
		"decomposed accent":      with("Bé,0", "Be\u0301,0"),
		"minus sign, exponents":  with("-2.25", "−2.25", "1.5", "15E-1", "15000", "1.5D+04", ",3", ",+3."),
		"index and messy extras": ",site,x,n,n,y\n0,Bé,1.5,NA,\"a,\n\"\"b\",1200.25\n1,A,-2.25,5\" tall,\xb5,3\n2,Bé,0.125,,#REF!,15000\n",
	}
}()

func TestOrdinaryFilesGiveTheCleanResult(t *testing.T) {
	for name, contents := range ordinaryFiles {
		t.Run(name, func(t *testing.T) {
			data, err := load(save(t, contents), cleanRequest)
			if err != nil {
				t.Fatal(err)
			}
			checkClean(t, data)
		})
	}
}

func TestSmallTables(t *testing.T) {
	for contents, want := range map[string]string{
		"x\n1\n2\n":                              "[1 2]",
		"x\n1,5\n2,5\n":                          "[1.5 2.5]",
		"Title\n\nx\n1\n2\n":                     "[1 2]",
		"Gain,high\nMode,fast\n\nx,y\n1,2\n3,4":  "[1 3]",
		"x,y\n,1\nNA,2\nNaN,3\n4,5\n":            "[NaN NaN NaN 4]",
		"x,y\nTRUE,1\nfalse,2\n":                 "[1 0]",
		"x;y\n1,234;1\n5,678;2\n":                "[1.234 5.678]",
		"x,y\n1.234,\"1,2\"\n5.678,\"3,4\"\n":    "[1.234 5.678]",
		"x;a, mm;b, mm\n1,5;2,5;3,5\n":           "[1.5]",
		"x,400,450\n1,2,3\n4,5,6\n":              "[1 4]",
		"id,x\n#1,5\n#2,6\n":                     "[5 6]",
		"# a,b\nx,y\n1,2\n":                      "[1]",
		"x,y,,\n1,2,,\n3,4,,a note\n5,6\n":       "[1 3 5]",
		"k,x\nmean,1\nsum,2\nmean,3\nsum,4\n":    "[1 2 3 4]",
		"x\ty\n1\t\n\t2\n3\t4\n":                 "[1 NaN 3]",
		"sample id,x\nrun 1,5\nrun 2,6\n":        "[5 6]",
		"x,y\n1,oops\n2,3\n4,5\n":                "[1 2 4]",
		"x,y\n1,oops\n\n2,3\n4,5\n6,7\n8,9\n":    "[1 2 4 6 8]",
		"x,y\n" + strings.Repeat("7,", 1) + "\n": "[7]",
	} {
		data, err := load(save(t, contents), Request{Numbers: []string{"x"}})
		if err != nil {
			t.Errorf("%q: %v", contents, err)
		} else if got := fmt.Sprint(data.Numbers["x"]); got != want {
			t.Errorf("%q gave %s, want %s", contents, got, want)
		}
	}
}

func TestRefusalsNameThePlaceAndCause(t *testing.T) {
	for contents, want := range map[string]string{
		"":                             "t.csv: the file is empty",
		"x,y\n":                        "no rows",
		"1,2\n3,4\n":                   "no header",
		"a,b\n1,2\n":                   `no column is named "x"; there are a, b`,
		"x,x\n1,2\n":                   "columns 1 and 2 are both named",
		"x,y\n1,2\n\nabout 3,4\n":      `t.csv line 4, column "x": "about 3" is not a number`,
		"x,y\nabc,2\n3,4\n5,6\n":       `line 2, column "x"`,
		"x,y\n#REF!,#REF!\n3,4\n5,6\n": `line 2, column "x"`,
		"x,y\n1,\"a\nb\"\n0x10,4\n":    `line 4, column "x"`,
		"x,y\n1,2\n10³,4\n":            "not a number",
		"x,y\n1,2\n-Inf,4\n":           "not a finite number",
		"x,y\n1,2\n1e999,4\n":          "line 3",
		"x,y\n1,2\n3\n4,5\n":           "line 3: the header (line 1) has 2 cells, but this row has 1",
		"x,y\n1,5,2\n3,5,4\n":          "line 2: there are 3 cells",
		"x,y\n1,2\n3,\"4\n5,6\n":       "line 3: a quotation mark",
		"x,y\n1,2\n#a,b,\"c\n3,4\n5,\"6\"\n7,8\n9,0\n": "line 3: there are 3 cells",
		"x,y\n\"1,234\",2\n":                           "could be 1.234 or 1234",
		"x;y\n1.234;2\n":                               "could be 1.234 or 1234",
		"x;y\n1,5;2\n2,5;2\n3.5;2\n":                   "line 4",
		"k,x\na,1\nb,2\nTotal,3\n":                     `line 4: "Total" looks like a row of totals`,
		"\x89HDF\r\n":                                  "HDF5",
		"x\x00,\x00y\x00\n\x00":                        "UTF-16",
		gzipped(clean)[:len(gzipped(clean))-9]:         "cut short",
	} {
		if _, err := load(save(t, contents), Request{Numbers: []string{"x"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", contents, err, want)
		}
	}
}

func TestFactors(t *testing.T) {
	path := save(t, "g,k,n\n10,Na,1\n9.0,NA,2\n9,K,3\n,Na,4\n")
	data := must(load(path, Request{Labels: []string{"g", "k"}, Numbers: []string{"g", "n"}}))
	want := "map[g:{[1 0 0 -1] [9 10]} k:{[1 -1 0 1] [K Na]}] map[g:[10 9 9 NaN] n:[1 2 3 4]]"
	if got := fmt.Sprint(data.Labels, data.Numbers); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLookalikeLabels(t *testing.T) {
	request := Request{Labels: []string{"g"}}
	for _, stray := range []string{"north", "North.", "Ｎorth"} {
		_, err := load(save(t, "g,x\nNorth,1\nSouth,2\n"+stray+",3\n"), request)
		if want := fmt.Sprintf(`line 4, column "g": %q looks like "North"`, stray); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if got := must(load(save(t, "g,x\nAA,1\nAa,2\naa,3\n"), request)).Labels["g"].Levels; len(got) != 3 {
		t.Error(got)
	}
}

func TestRowsAreAsTyped(t *testing.T) {
	for contents, want := range map[string]string{
		"n,v,note\n007,1.10,\" a, \"\"b\"\"\"\n\nauto,1e3,NA\n": `[["n" "v" "note"] ["007" "1.10" " a, \"b\""] ["auto" "1e3" "NA"]]`,
		"n,m\nauto,auto\n1,2\n3,4\n":                            `[["n" "m"] ["auto" "auto"] ["1" "2"] ["3" "4"]]`,
		"command\necho 1\necho 2\n":                             `[["command"] ["echo 1"] ["echo 2"]]`,
		"in,out\na b,c\nd e,f\n":                                `[["in" "out"] ["a b" "c"] ["d e" "f"]]`,
		"n\nauto\n1\n2\n":                                       `[["n"] ["auto"] ["1"] ["2"]]`,
		"n,m\n":                                                 `[["n" "m"]]`,
	} {
		cells, err := cellsOf(save(t, contents))
		if got := fmt.Sprintf("%q", cells); got != want {
			t.Errorf("%q gave %s, %v; want %s", contents, got, err, want)
		}
	}
}

// The standard library writes the file, so its idea of CSV checks ours, across many block boundaries.
func TestBlocksJoinUp(t *testing.T) {
	defer func(size int) { blockSize = size }(blockSize)
	blockSize = 300
	path := save(t, "")
	rapid.Check(t, func(t *rapid.T) {
		notes := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("ab,;\"\n")), 0, 9, -1), 7, 7).Draw(t, "notes")
		padding := strings.Repeat("p", rapid.IntRange(50, 90).Draw(t, "padding"))
		var b bytes.Buffer
		w := csv.NewWriter(&b)
		w.UseCRLF = rapid.Bool().Draw(t, "CRLF")
		must(0, w.Write([]string{"note", "x", "g", "padding"}))
		var lines []int
		for i, line := 0, 2; i < 1300; i++ {
			must(0, w.Write([]string{notes[i%7], strconv.Itoa(i), strconv.Itoa(i % 13), padding}))
			lines, line = append(lines, line), line+1+strings.Count(notes[i%7], "\n")
		}
		w.Flush()
		must(0, os.WriteFile(path, b.Bytes(), 0o600))
		data, err := load(path, Request{Numbers: []string{"x"}, Labels: []string{"g"}})
		if err != nil || data.Rows != len(lines) {
			t.Fatal(data, err)
		}
		for i, line := range lines {
			if data.Numbers["x"][i] != float64(i) || data.Labels["g"].Codes[i] != int32(i%13) || data.Locate(i) != fmt.Sprint(path, " line ", line) {
				t.Fatalf("row %d of line %d is wrong, or at %s", i, line, data.Locate(i))
			}
		}
		if got, want := must(cellsOf(path)), must(csv.NewReader(&b).ReadAll()); !w.UseCRLF && !reflect.DeepEqual(got, want) {
			t.Fatal("Rows differs from encoding/csv")
		}
	})
}

func TestQuotesInCommentsDoNotMoveBlockEnds(t *testing.T) {
	const rows = 100_000
	data, err := load(save(t, "x,note\n"+strings.Repeat("# a, \"b\n1,\"c\nd\"\n", rows)), Request{Numbers: []string{"x"}})
	if err != nil {
		t.Fatal(err)
	}
	if data.Rows != rows {
		t.Errorf("read %d of %d rows", data.Rows, rows)
	}
}

func TestTheFirstFaultIsTheOneReported(t *testing.T) {
	good := strings.Repeat("1.5,2\n", 200_000)
	_, err := load(save(t, "x,y\n"+good+strings.Repeat("bad,2\n", 200_000)), Request{Numbers: []string{"x"}})
	if err == nil || !strings.Contains(err.Error(), "line 200002,") {
		t.Error(err)
	}
}

func checkScan(t interface{ Fatalf(string, ...any) }, s string) (used int) {
	x, used := scanNumber([]byte(s), '.')
	if want, err := strconv.ParseFloat(s[:used], 64); used > 0 && (err != nil || math.Float64bits(x) != math.Float64bits(want)) {
		t.Fatalf("%q gave %v, but strconv %v, %v", s, x, want, err)
	}
	return used
}

func TestNumbersRoundAsStrconvDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, x := range rapid.SliceOfN(rapid.Float64Range(-1e6, 1e6), 20, 20).Draw(t, "x") {
			for digits := -1; digits < 30; digits++ {
				for _, form := range []byte("ef") {
					if s := strconv.FormatFloat(x, form, digits, 64); checkScan(t, s+",12345678") != len(s) {
						t.Fatalf("%s was not read to its end", s)
					}
				}
			}
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, s := range []string{"0", "-0.0", "9007199254740993.0", "4503599627370497.5", "18446744073709551615", "0.00000000000000000000000123", "1e-400", ".5e+3", "2.2250738585072011e-308"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) { checkScan(t, s) })
}

func FuzzText(f *testing.F) {
	for _, contents := range ordinaryFiles {
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents string) {
		open := func() *File {
			text, err := openText(strings.NewReader(contents), &meter{})
			if err != nil {
				return nil
			}
			return &File{format: text}
		}
		file := open()
		if file == nil {
			return
		}
		rows := 0
		for row, err := range file.Rows() {
			if rows++; err == nil && len(row.Cells) != len(file.Columns()) {
				t.Fatalf("%q under %q", row.Cells, file.Columns())
			}
		}
		file = open()
		text := slices.DeleteFunc(slices.Clone(file.Columns()), func(name string) bool { return !file.HoldsText(name) })
		data, err := file.Load(Request{Labels: text, Numbers: slices.DeleteFunc(slices.Clone(file.Columns()), file.HoldsText)})
		if err == nil && data.Rows != rows && data.Rows != rows-1 { // a row of units
			t.Fatalf("Load found %d rows and Rows %d", data.Rows, rows)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, digits := range []int{6, -1} {
		var names []string
		for j := range 21 {
			names = append(names, fmt.Sprint("x", j))
		}
		contents := []byte(strings.Join(names, ","))
		for i := range 100_000 * len(names) {
			contents = strconv.AppendFloat(append(contents, ",\n"[count(i%len(names) == 0)]), 2*math.Sin(float64(i)*float64(i)), 'g', digits, 64)
		}
		path := save(b, string(contents))
		b.Run(fmt.Sprint("digits=", digits), func(b *testing.B) {
			b.SetBytes(int64(len(contents)))
			for b.Loop() {
				must(load(path, Request{Numbers: names}))
			}
		})
	}
}

func TestLenientNotesFaultsByRow(t *testing.T) {
	path := save(t, "x,y\n"+strings.Repeat("1,2\n", 100_000)+"oops,3\n4,5\n")
	data := must(load(path, Request{Numbers: []string{"x", "y"}, Lenient: true}))
	got := fmt.Sprint(data.Numbers["x"][99_999:], data.Faults)
	if want := "[1 NaN 4] map[100000:" + path + ` line 100002, column "x": "oops" is not a number]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
