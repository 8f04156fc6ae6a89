package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/examples"
	"github.com/taskfarm-hpc/farm/internal/testenv"
)

func stretchedModel(t *testing.T) string {
	dir := t.TempDir()
	example, err := examples.Find("stretched")
	if err == nil {
		err = example.Write(dir, 7000)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "model.toml")
}

// drawsOf samples a model briefly, with a fixed seed, and returns one chain's file.
func drawsOf(t *testing.T, model string, cmd *exec.Cmd, flags ...string) []byte {
	out := filepath.Join(t.TempDir(), "run")
	cmd.Args = slices.Concat(cmd.Args, []string{"sample", model, "--seed", "5", "--chains", "2", "--draws", "100", "--out", out}, flags)
	text, _ := cmd.CombinedOutput() // so few draws may fail the diagnostics
	chain, err := os.ReadFile(filepath.Join(out, "draws", "chain-2.csv"))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return chain
}

func TestSampleGivesTheSameDrawsOnEveryTransport(t *testing.T) {
	model := stretchedModel(t)
	want := drawsOf(t, model, exec.Command("taskfarm"), "-j", "1")
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		for size := 1; size <= 3; size++ {
			if got := drawsOf(t, model, l.Command(t.Context(), 3, "taskfarm"), "--group-size", fmt.Sprint(size)); !bytes.Equal(got, want) {
				t.Errorf("groups of %d give other draws than one rank in-process", size)
			}
		}
	})
}

func TestUnlikeRanksGiveTheDrawsOfTheNarrowest(t *testing.T) {
	testenv.Need(t, testenv.MPICH.Program)
	model := stretchedModel(t)
	for _, older := range []string{"GODEBUG=cpu.avx512f=off", "GODEBUG=cpu.avx2=off"} {
		want := drawsOf(t, model, exec.Command("env", older, "taskfarm"))
		mixed := testenv.MPICH.Command(t.Context(), 3, "bash", "-c", `((PMI_RANK == 1)) && export `+older+`; exec taskfarm "$@"`, "bash")
		if got := drawsOf(t, model, mixed, "--group-size", "2"); !bytes.Equal(got, want) {
			t.Errorf("%s on one rank gives other draws than on all", older)
		}
	}
}

func TestSampleRefusesBadDataOnceUnderMPI(t *testing.T) {
	model, bad := stretchedModel(t), filepath.Join(t.TempDir(), "bad.csv")
	if err := os.WriteFile(bad, []byte("t,y\n1,2\n3,four\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		text, err := l.Command(ctx, 3, "taskfarm", "sample", model, "--data", bad, "--out", filepath.Join(t.TempDir(), "run")).CombinedOutput()
		if err == nil || ctx.Err() != nil || strings.Count(string(text), "bad.csv line 3") != 1 {
			t.Errorf("%v\n%s", err, text)
		}
	})
}
