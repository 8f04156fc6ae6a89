package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

func TestSampleGivesTheSameDrawsOnEveryTransport(t *testing.T) {
	model := stretchedModel(t)
	draws := func(t *testing.T, command func(args ...string) *exec.Cmd, flags ...string) []byte {
		out := filepath.Join(t.TempDir(), "run")
		cmd := command(append([]string{"sample", model, "--seed", "5", "--chains", "2", "--draws", "100", "--out", out}, flags...)...)
		text, _ := cmd.CombinedOutput() // so few draws may fail the diagnostics
		chain, err := os.ReadFile(filepath.Join(out, "draws", "chain-2.csv"))
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return chain
	}
	want := draws(t, func(args ...string) *exec.Cmd { return exec.Command("taskfarm", args...) }, "-j", "1")
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		for size := 1; size <= 3; size++ {
			got := draws(t, func(args ...string) *exec.Cmd { return l.Command(t.Context(), 3, "taskfarm", args...) }, "--group-size", fmt.Sprint(size))
			if !bytes.Equal(got, want) {
				t.Errorf("groups of %d give other draws than one rank in-process", size)
			}
		}
	})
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
