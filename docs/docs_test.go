// Package docs tests the manual, by running it, and the ways to install.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/taskfarm-hpc/farm/internal/testenv"
)

var block = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")

// A user has a fresh copy of the repository, and a folder on PATH.
type user struct{ clone, bin string }

func (u user) run(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euxc", script)
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), testenv.Env()...),
		"PATH="+u.bin+":"+os.Getenv("PATH"), "CLONE="+u.clone, "GOBIN="+u.bin, "CGO_ENABLED=0", "MAKEFLAGS=")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestManual(t *testing.T) {
	u := user{clone: t.TempDir(), bin: t.TempDir()}
	u.run(t, "..", `tar -c --exclude=./.git --exclude=./.cache --exclude=./bin --exclude=./dist --exclude=./demo --exclude='./taskfarm-*' . | tar -x -C "$CLONE"
		cd "$CLONE"; go install ./cmd/taskfarm`)

	pages, _ := filepath.Glob("*.md")
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		var script string
		for _, match := range block.FindAllStringSubmatch(string(text), -1) {
			script += match[1]
		}
		if script == "" || page == "slurm.md" { // package slurm runs that page on its cluster
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			if strings.Contains(script, "mpirun") {
				testenv.Need(t, "mpirun")
			}
			dir := t.TempDir()
			if page == "../README.md" {
				dir, script = u.clone, strings.ReplaceAll(script, "make test", "make -n test") // that is what runs us
			}
			output := u.run(t, dir, script)
			if page == "library.md" && strings.Count(output, "\n[1 4 9]\n") != 2 {
				t.Errorf("the program should print its squares once a launch:\n%s", output)
			}
		})
	}

	t.Run("archive", func(t *testing.T) {
		u.run(t, t.TempDir(), `make -C "$CLONE" dist VERSION=9.9 DIST="$PWD" PLATFORMS=`+runtime.GOOS+"-"+runtime.GOARCH+`
			sha256sum -c SHA256SUMS
			tar -xzf taskfarm-9.9-*.tar.gz --strip-components 1
			test -s completions/taskfarm.bash
			./taskfarm --version | grep 9.9
			./taskfarm example .
			./taskfarm sample model.toml --out fit
			./taskfarm run -- echo ::: shipped | grep -x shipped`)
	})
}
