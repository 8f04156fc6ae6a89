package scripts

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestFindsScriptsAndNotData(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", ".")
	t.Setenv("HERE", "sub")
	if err := os.Mkdir("sub", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"sim", "a b.py", "sub/run", "data"} {
		if err := os.WriteFile(name, []byte("#!"+name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for command, want := range map[string]string{
		"./sim ./data > data": "sim",
		"sim data":            "sim",
		"A=1 timeout 5m python3 -u 'a b.py' data": "a b.py",
		"(cd sub && ./run) | mpirun -n 4 ./sim":   "sim,sub/run",
		"module load x; . $HERE/run":              "sub/run",
		"/bin/cat data; ./missing":                "",
	} {
		f := NewFinder()
		f.Skim("./si")
		f.Skim("python3 ; (cd . && ./run 1)")
		f.Skim(command)
		if got := strings.Join(slices.Sorted(maps.Keys(f.Digests)), ","); got != want {
			t.Errorf("%s: found %q, want %q", command, got, want)
		}
	}
}

func FuzzSkim(f *testing.F) {
	f.Add(`(cd a) | a"b c"'; $X`)
	f.Fuzz(func(t *testing.T, command string) {
		finder := NewFinder()
		finder.Skim(command)
		names := len(finder.seen)
		if finder.Skim(command); len(finder.seen) != names {
			t.Errorf("%q names other scripts the second time", command)
		}
	})
}
