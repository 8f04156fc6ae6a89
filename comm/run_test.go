package comm_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/internal/testenv"
)

// programs are what this test binary does as a rank, chosen by its first argument.
var programs = map[string]func(*comm.Comm) error{
	"conform":   conform,
	"fail":      failOnRankOne,
	"huge":      sendHuge,
	"process":   checkProcess,
	"transport": func(c *comm.Comm) error { return errors.New(c.Transport()) },
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && programs[os.Args[1]] != nil {
		err := comm.Run(0, programs[os.Args[1]])
		if rank, _, _ := comm.Launched(); rank == 0 {
			fmt.Println("result:", err)
		}
		return
	}
	if _, _, launched := comm.Launched(); launched {
		os.Exit(benchmarkLaunched(m))
	}
	os.Exit(m.Run())
}

// launch returns all that the ranks and the launcher printed.
func launch(t *testing.T, l testenv.Launcher, ranks int, program string, env ...string) string {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	cmd := l.Command(ctx, ranks, os.Args[0], program)
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func onEveryTransport(t *testing.T, ranks int, program, want string) {
	t.Run("in-process", func(t *testing.T) {
		if got := fmt.Sprint(comm.Run(ranks, programs[program])); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	onEveryMPI(t, ranks, program, want)
}

func onEveryMPI(t *testing.T, ranks int, program, want string) {
	testenv.EachLauncher(t, func(t *testing.T, l testenv.Launcher) {
		if got := launch(t, l, ranks, program); got != "result: "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestConformance(t *testing.T) { onEveryTransport(t, 5, "conform", "<nil>") }

func TestAllreduceOnLargerGroups(t *testing.T) {
	for ranks := 6; ranks <= 13; ranks++ {
		must(comm.Run(ranks, func(c *comm.Comm) error {
			allreduce(c)
			return nil
		}))
	}
}

func failOnRankOne(c *comm.Comm) error {
	if c.Rank() == 1 {
		return errors.New("no such file")
	}
	if c.Rank() == 2 {
		c = c.Epoch(context.Background(), 1)
	}
	return errorOf(c.Recv(1, 0))
}

func TestFailedRankLeavesNoneWaiting(t *testing.T) {
	onEveryTransport(t, 3, "fail", "rank 1 failed: no such file")
}

func sendHuge(c *comm.Comm) error {
	const size, stride = 1<<31 + 12345, 1<<20 + 1
	if c.Rank() == 0 {
		data := make([]byte, size)
		for i := size - 1; i >= 0; i -= stride {
			data[i] = byte(i%251 + 1)
		}
		return c.Send(1, 0, data)
	}
	data := get(c.Recv(0, 0)).Data
	expect(len(data), size)
	for i := size - 1; i >= 0; i -= stride {
		expect(data[i], i%251+1)
	}
	return nil
}

func TestMessagePast2GiB(t *testing.T) {
	if testing.Short() {
		t.Skip("needs 2 GiB of memory")
	}
	onEveryMPI(t, 2, "huge", "<nil>")
}

// checkProcess looks for the harm that MPI can do to a Go process and its children.
func checkProcess(c *comm.Comm) error {
	expect(runtime.GOMAXPROCS(0) >= 2, true)
	expectError(dereferenceNil(), "nil pointer")
	warnings := make(chan os.Signal, 1)
	signal.Notify(warnings, syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGTERM)
	for range 50 {
		for _, s := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGTERM} {
			must(syscall.Kill(os.Getpid(), s))
			expect(<-warnings, s)
		}
	}
	expectError(comm.Run(0, nil), "only once")
	child := func(args ...string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = comm.ChildEnv(os.Environ())
		output, _ := cmd.CombinedOutput()
		return strings.TrimSpace(string(output))
	}
	expect(strings.Fields(child("ls", "/dev/fd")), "[0 1 2 3]") // ls opens the last
	expect(child(os.Args[0], "transport"), "result: in-process")
	if c.Rank() == 0 {
		own := map[string]testenv.Launcher{"Open MPI": testenv.OpenMPI, "MPICH": testenv.MPICH}[c.Transport()]
		expect(child(own.Program, "-n", "2", os.Args[0], "transport"), "result: "+c.Transport())
	}
	return nil
}

var nowhere *error

func dereferenceNil() (err error) {
	defer func() { err = fmt.Errorf("%v", recover()) }()
	return *nowhere
}

func TestProcessAndChildrenAreUnharmed(t *testing.T) { onEveryMPI(t, 2, "process", "<nil>") }

func TestWrongLibraryIsRefused(t *testing.T) {
	testenv.Need(t, testenv.OpenMPI.Program)
	testenv.Need(t, testenv.MPICH.Program)
	for _, c := range []struct {
		launcher      testenv.Launcher
		library, want string
	}{
		{testenv.OpenMPI, "libmpich.so.12", "set TASKFARM_MPI_LIB to the launcher's"},
		{testenv.MPICH, "libmpi.so.40", "set TASKFARM_MPI_LIB to the launcher's"},
		{testenv.MPICH, "/no/such.so", "cannot use TASKFARM_MPI_LIB=/no/such.so"},
		{testenv.MPICH, "libm.so.6", "not an MPI 3 library"},
	} {
		got := launch(t, c.launcher, 2, "transport", "TASKFARM_MPI_LIB="+c.library)
		if !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("%s with %s: got %q, want one line with %q", c.launcher.Name, c.library, got, c.want)
		}
	}
}
