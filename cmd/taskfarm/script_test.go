package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/taskfarm-hpc/farm/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"taskfarm": main})
}

// TestScripts runs testdata/AREA/*.txtar. Besides testscript's own commands, a
// script has "exits N COMMAND...", which demands that exit status.
func TestScripts(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	areas, err := filepath.Glob("testdata/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		t.Run(filepath.Base(area), func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Dir:  area,
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, testenv.Env()...)
					env.Setenv("TESTDATA", testdata)
					env.Setenv("HOME", env.WorkDir)
					env.Setenv("TASKFARM_PEERS_PYTHON", os.Getenv("TASKFARM_PEERS_PYTHON"))
					return nil
				},
			})
		})
	}
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits N COMMAND...")
	}
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("%s: exit status %d, want %s", strings.Join(args[1:], " "), status, args[0])
	}
}
