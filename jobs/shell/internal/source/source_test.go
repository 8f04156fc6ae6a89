package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "tasks.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func show(s Source) string {
	rows, err := s.all()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(rows)
}

func TestTaskFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"a 1\nb\n", "a 1\nb", "\n\n a 1\n \t\nb\n\n", "#!/bin/bash\n  # note \\\na 1\nb\n", "\ufeffa 1\r\nb\r\n", "a 1\rb\r",
		"\xff\xfea\x00 \x001\x00\r\x00\n\x00b\x00", "a \\\n1\nb\\",
	} {
		if got := show(Commands(file(t, text))); got != "[[a 1] [b]]" {
			t.Errorf("%q gave %s", text, got)
		}
	}
	long := strings.Repeat("x", 200_000)
	for text, want := range map[string]string{
		"": "[]", "a\na\n": "[[a] [a]]", long: long, "caf\xe9 \\\\\nb": "[[caf\xe9 \\\\] [b]]",
		"a\n#DISBATCH BARRIER\nb\n":          "tasks.txt line 2: #DISBATCH",
		"# disbatch PREFIX x\n":              "tasks.txt line 1: #DISBATCH",
		"a\n" + strings.Repeat("x", MaxLine): "tasks.txt line 2: the line is longer",
	} {
		if got := show(Commands(file(t, text))); !strings.Contains(got, want) {
			t.Errorf("%.30q gave %.200s", text, got)
		}
	}
}

func TestSourcesMultiplyAndPair(t *testing.T) {
	values := file(t, "#x\n\n y\n")
	for words, want := range map[string]string{
		"::: a b ::: 1 2":              "[[a 1] [a 2] [b 1] [b 2]]",
		"::: a b :::+ 1 2 ::: z":       "[[a 1 z] [b 2 z]]",
		"::: a b ::::+ " + values:      "[[a #x] [b  y]]",
		"::: a :::":                    "[]",
		"::: a b c :::+ 1 2":           "have 3 and 2 values",
		"::: a :::: no-such-file":      "no-such-file",
		strings.Repeat("::: 1 2 ", 40): "100 million",
	} {
		sources, err := Parse(strings.Fields(words))
		if err != nil {
			t.Fatal(err)
		}
		if got := show(Product(sources)); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", words, got)
		}
	}
}

func TestArrays(t *testing.T) {
	a, err := ParseArray("9,1-7:3,4%2")
	if got := show(a.Source()); err != nil || got != "[[1] [4] [7] [9]]" || a.Limit != 2 {
		t.Errorf("got %s, limit %d, %v", got, a.Limit, err)
	}
	for _, spec := range []string{"", "5-1", "1-5:0", "a", "1,", "1%", "-1", "1-9999999999", "1-2000000000"} {
		if _, err := ParseArray(spec); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}

func FuzzArray(f *testing.F) {
	f.Add("0-15:4,3%2")
	f.Fuzz(func(t *testing.T, spec string) {
		if a, err := ParseArray(spec); err == nil && !a.Has(a.Last()) {
			t.Errorf("%q lacks its last index", spec)
		}
	})
}

func FuzzCommands(f *testing.F) {
	f.Add("a \\\r\nb\r# c\n")
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := Commands(file(t, text)).all()
		for _, row := range rows {
			if row[0] == "" || strings.Contains(row[0], "\n") {
				t.Errorf("%q gave the command %q", text, row[0])
			}
		}
	})
}

func TestDoubtfulTableRowsRunAndAreNamed(t *testing.T) {
	for _, c := range []struct{ text, rows, warning string }{
		{"a,b\n1,2\n3,4\n", "[[1 2] [3 4]]", ""},
		{"op,n\nsum,1\nmax,2\nsum,3\n", "[[sum 1] [max 2] [sum 3]]", ""},
		{"a,b\nmm,s\n1,2\n3,4\n", "[[mm s] [1 2] [3 4]]", "line 2 looks like a row of units"},
		{"k,x\na,1\nb,2\nTotal,3\n\n", "[[a 1] [b 2] [Total 3]]", "line 4 looks like a row of totals"},
		{"a;b\n1;0,5\n2;1,5\n", "[[1 0,5] [2 1,5]]", "line 2: 0,5 is passed on as typed"},
	} {
		var warnings strings.Builder
		s, err := Table(file(t, c.text), &warnings)
		if err != nil {
			t.Fatal(err)
		}
		if got := show(s); got != c.rows {
			t.Errorf("%q gave %s", c.text, got)
		}
		if said := warnings.String(); !strings.Contains(said, c.warning) || strings.Count(said, "\n") != min(len(c.warning), 1) {
			t.Errorf("%q: want only the warning %q, got %q", c.text, c.warning, said)
		}
	}
}
