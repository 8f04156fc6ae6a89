package keeper

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func start(t testing.TB, env ...string) *Keeper {
	k, err := Start(append(os.Environ(), env...), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(k.Close)
	return k
}

func run(t *testing.T, k *Keeper, r Request) (Report, string) {
	t.Helper()
	var output bytes.Buffer
	report, err := k.Run(t.Context(), r, &output, &output)
	if err != nil || report.Problem != "" {
		t.Fatal(err, report.Problem)
	}
	return report, output.String()
}

func TestCommands(t *testing.T) {
	k := start(t, "BASH_FUNC_module%%=() { echo loaded $1; }")
	script := filepath.Join(t.TempDir(), "no-shebang")
	if err := os.WriteFile(script, []byte("[[ a ]] && echo ran"), 0o700); err != nil {
		t.Fatal(err)
	}
	long := strings.Repeat("x", 200_000)
	for _, c := range []struct {
		command, output string
		exit            int
		signal          syscall.Signal
	}{
		{command: `printf 'a\0\xff'`, output: "a\x00\xff"},
		{command: "echo '\xff'", output: "\xff\n"},
		{command: `[[ a ]] && echo {1..3}; source /dev/null`, output: "1 2 3\n"},
		{command: `module gcc`, output: "loaded gcc\n"},
		{command: `cat`},
		{command: `for fd in {3..9}; do [[ ! -e /dev/fd/$fd ]] || echo $fd; done`},
		{command: script, output: "ran\n"},
		{command: `echo ` + long, output: long + "\n"},
		{command: `(sleep 0.2; echo late) &`, output: "late\n"},
		{command: `timeout 9 sh -c 'sleep 0.2; echo own group' &`, output: "own group\n"},
		{command: `exec >/dev/null 2>&1; sleep 0.1; exit 3`, exit: 3},
		{command: `kill -SEGV $$`, signal: syscall.SIGSEGV},
		{command: `(exit 4) &`, exit: 4},
		{command: `true & (sleep 0.1; exit 5) & # note`, exit: 5},
		{command: `echo \&`, output: "&\n"},
		{command: `rm -r "${TASKFARM_RESULT%/*}"`},
		{command: `: > $TASKFARM_RESULT`},
		{command: `kill 0`, signal: syscall.SIGTERM},
		{command: `./missing 2>/dev/null`, exit: 127},
	} {
		r, output := run(t, k, Request{Command: c.command})
		if output != c.output || r.Exit != c.exit || r.Signal != c.signal {
			t.Errorf("%.60s: exit %d, signal %d, output %.60q", c.command, r.Exit, r.Signal, output)
		}
	}
}

func TestSkippingBashLeavesTheSameEnvironment(t *testing.T) {
	k := start(t)
	const names = "printenv _ PWD SHLVL PATH"
	_, direct := run(t, k, Request{Command: names})
	if _, viaBash := run(t, k, Request{Command: names + " # bash"}); direct != viaBash {
		t.Errorf("directly:\n%swith bash:\n%s", direct, viaBash)
	}
}

// escapers starts processes that ignore SIGTERM, leave the session, or both, and prints their IDs.
const escapers = `trap '' TERM; (setsid sleep 60 & echo $!); sleep 60 & echo $! $$; wait`

func alive(pids string) (living []int) {
	for field := range strings.FieldsSeq(pids) {
		pid, _ := strconv.Atoi(field)
		if p, ok := readProcess(pid); ok && p.resident > 0 {
			living = append(living, pid)
		}
	}
	return living
}

func awaitDeath(t *testing.T, pids string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); alive(pids) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("survivors:", alive(pids))
		}
	}
}

type onLines struct {
	bytes.Buffer
	lines int
	do    func()
}

func (w *onLines) Write(b []byte) (int, error) {
	if w.Buffer.Write(b); strings.Count(w.String(), "\n") == w.lines {
		w.do()
	}
	return len(b), nil
}

func TestCancelEndsTheWholeTree(t *testing.T) {
	k := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	pids := &onLines{lines: 2, do: cancel}
	if r, err := k.Run(ctx, Request{Command: escapers}, pids, io.Discard); err != nil || r.Ending != Cancelled || alive(pids.String()) != nil {
		t.Errorf("cancel: %+v, %v, survivors %v", r, err, alive(pids.String()))
	}
}

func TestDaemonBlocksNothingAndEndsWithTheKeeper(t *testing.T) {
	k, err := Start(os.Environ(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	_, daemon := run(t, k, Request{Command: `setsid sleep 600 & echo $!`})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := k.Run(ctx, Request{Command: `sleep 600`}, io.Discard, io.Discard); err != nil {
		t.Error(err)
	}
	if alive(daemon) == nil {
		t.Error("cancelling another task killed the daemon")
	}
	if k.Close(); alive(daemon) != nil {
		t.Error("the daemon outlived the keeper")
	}
}

func TestKilledOwnerLeavesNoSurvivors(t *testing.T) {
	if temp := os.Getenv("KEEPER_TEST_OWNER"); temp != "" {
		k, _ := Start(os.Environ(), temp)
		_, _ = k.Run(t.Context(), Request{Command: escapers}, os.Stdout, os.Stderr)
		return
	}
	owner := exec.Command(os.Args[0], "-test.run", t.Name())
	owner.Env = append(os.Environ(), "KEEPER_TEST_OWNER="+t.TempDir())
	pids := &onLines{lines: 2, do: func() { _ = owner.Process.Kill() }}
	owner.Stdout, owner.Stderr = struct{ io.Writer }{pids}, io.Discard
	if err := owner.Run(); err == nil || len(strings.Fields(pids.String())) != 3 {
		t.Fatal(err, pids)
	}
	awaitDeath(t, pids.String())
}

func TestKilledKeeperLeavesNoSurvivors(t *testing.T) {
	k, err := Start(os.Environ(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	pids := &onLines{lines: 1, do: func() { _ = syscall.Kill(k.pid, syscall.SIGKILL) }}
	if _, err := k.Run(t.Context(), Request{Command: `sleep 60 & echo $! $$; wait`}, pids, io.Discard); err == nil {
		t.Error("no error")
	}
	k.Close()
	awaitDeath(t, pids.String())
}

func TestMemoryCountsTheWholeTreeAndSharedPagesOnce(t *testing.T) {
	k := start(t)
	const hold = `(head -c 30M /dev/zero; sleep %s) | tail -c 30M >/dev/null & `
	r, _ := run(t, k, Request{Command: strings.Repeat(fmt.Sprintf(hold, "60"), 3), Memory: 70 << 20})
	if r.Ending != OutOfMemory || r.PeakMemory < 70<<20 {
		t.Errorf("three processes of 30 MB: %+v", r)
	}
	r, _ = run(t, k, Request{Command: `printf -v x %10000000s; for i in {1..12}; do (sleep 0.5; :) & done`, Memory: 90 << 20})
	if r.Ending != Exited || r.PeakMemory < 10<<20 || r.CPU == 0 {
		t.Errorf("twelve forks that share 10 MB: %+v", r)
	}
}

func TestPeakMemoryIsTheTasksOwn(t *testing.T) {
	k := start(t)
	if r, _ := run(t, k, Request{Command: "sleep 0.2"}); r.PeakMemory > 4<<20 {
		t.Errorf("sleep took %d bytes", r.PeakMemory)
	}
	if r, _ := run(t, k, Request{Command: "dd if=/dev/zero of=/dev/null bs=40000000 count=1"}); r.PeakMemory < 39e6 {
		t.Errorf("a brief 40 MB took %d bytes", r.PeakMemory)
	}
}

// The test's goroutines start processes from several threads.
func TestBothWaysFindTheSameDescendants(t *testing.T) {
	var pids string
	for range 3 {
		ctx, cancel := context.WithCancel(t.Context())
		started, ended := make(chan string), make(chan struct{})
		go func() {
			defer close(ended)
			runtime.LockOSThread()
			k, output := start(t), &onLines{lines: 2}
			output.do = func() { started <- output.String() }
			_, _ = k.Run(ctx, Request{Command: escapers}, output, io.Discard)
		}()
		defer func() { cancel(); <-ended }()
		pids += <-started
	}
	for name, finder := range map[string]func() func(process) []process{"the usual way": childFinder, "a scan": scanForChildren} {
		found := descendants(finder())
		for _, pid := range alive(pids) {
			if !slices.ContainsFunc(found, func(p process) bool { return p.pid == pid }) {
				t.Errorf("%s misses %d", name, pid)
			}
		}
		if len(found) != 3*4 { // a keeper, bash and two sleeps each
			t.Errorf("%s finds %+v", name, found)
		}
	}
}

func TestSignalJustBeforeTheEndIsReported(t *testing.T) {
	k := start(t)
	for i := range 300 {
		if r, _ := run(t, k, Request{Command: "kill -TERM $PPID"}); !r.Signalled {
			t.Fatalf("task %d passed for one that ended by itself", i)
		}
	}
	if r, _ := run(t, k, Request{Command: "true"}); r.Signalled {
		t.Error("the next task got the blame")
	}
}

func TestResultBelongsToOneTask(t *testing.T) {
	k := start(t)
	first, _ := run(t, k, Request{Command: `echo 1 > $TASKFARM_RESULT`})
	second, _ := run(t, k, Request{Command: `true`})
	if string(first.Result) != "1\n" || second.Result != nil {
		t.Errorf("results %q and %q", first.Result, second.Result)
	}
}

func TestDaemonCannotWriteALaterTasksResult(t *testing.T) {
	k := start(t, "D="+t.TempDir())
	run(t, k, Request{Command: `setsid sh -c 'until [ -e $D/go ]; do sleep 0.01; done; echo 1 > $TASKFARM_RESULT; touch $D/written' &`})
	if r, _ := run(t, k, Request{Command: `touch $D/go; until [ -e $D/written ]; do sleep 0.01; done`}); r.Result != nil {
		t.Errorf("got the result %q", r.Result)
	}
}

func BenchmarkRun(b *testing.B) {
	k := start(b)
	for b.Loop() {
		if _, err := k.Run(b.Context(), Request{Command: "/bin/true"}, io.Discard, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
