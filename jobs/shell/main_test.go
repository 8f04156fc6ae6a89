package shell_test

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

	"github.com/taskfarm-hpc/farm/internal/testenv"
)

// TestMain puts a fresh taskfarm on PATH: these tests are about processes, signals and launchers.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "taskfarm-bin")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-o", dir, "../../cmd/taskfarm").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	os.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	m.Run()
}

// A user types bash in a scratch folder. $LAUNCH there starts two ranks.
type user struct {
	*testing.T
	dir, launch string
}

func newUser(t *testing.T) user {
	t.Parallel()
	return user{T: t, dir: t.TempDir()}
}

// everyWay runs test bare, and under each MPI.
func everyWay(t *testing.T, test func(user)) {
	t.Parallel()
	t.Run("bare", func(t *testing.T) { test(newUser(t)) })
	underMPI(t, func(u user, _ testenv.Launcher) { test(u) })
}

func underMPI(t *testing.T, test func(user, testenv.Launcher)) {
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		u := newUser(t)
		u.launch = l.Program + " -n 2"
		test(u, l)
	})
}

// try returns a script's standard output, error output and exit status.
func (u user) try(script string) (string, string, int) {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), 3*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-c", "await() { until eval \"$1\"; do sleep 0.02; done; }\n"+script)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = u.dir, &stdout, &stderr, time.Second
	cmd.Env = append(append(os.Environ(), testenv.Env()...), "LAUNCH="+u.launch, "TMPDIR="+u.dir, "HOME="+u.dir)
	if err := cmd.Run(); ctx.Err() != nil || cmd.ProcessState == nil {
		u.Fatalf("%s\n%v\n%s%s", script, err, &stdout, &stderr)
	}
	return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()
}

// expect fails unless the script prints want.
func (u user) expect(script, want string) {
	u.Helper()
	if got, stderr, _ := u.try(script); strings.TrimSpace(got) != want {
		u.Errorf("%s\nprinted %q\n   want %q\n%s", script, got, want, stderr)
	}
}

func (u user) write(name, text string) {
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o700); err != nil {
		u.Fatal(err)
	}
}
