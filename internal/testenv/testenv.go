// Package testenv finds the outside programs that tests and benchmarks need, and
// starts MPI so that it stays on this machine.
package testenv

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Need returns the path of a program, or skips the test with the program's name.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

// Launcher is one MPI's mpirun.
type Launcher struct {
	Name    string // for subtests and tables
	Program string // as Debian names it
}

var (
	OpenMPI   = Launcher{"openmpi", "mpirun.openmpi"}
	MPICH     = Launcher{"mpich", "mpirun.mpich"}
	Launchers = []Launcher{OpenMPI, MPICH}
)

// Env is what to add to the environment so that either MPI stays on loopback,
// runs as root, and starts more ranks than there are cores.
func Env() []string {
	return []string{
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader,tcp",
		"OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_oob_tcp_if_include=lo",
		"OMPI_MCA_rmaps_base_oversubscribe=1",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"UCX_TLS=self,sm", "HYDRA_IFACE=lo",
	}
}

// Installed reports whether the launcher is on PATH.
func (l Launcher) Installed() bool {
	_, err := exec.LookPath(l.Program)
	return err == nil
}

// Prefix is the words that, put before a command, run it on so many ranks. They
// include Env.
func (l Launcher) Prefix(ranks int) []string {
	return slices.Concat([]string{"env"}, Env(), []string{l.Program, "-n", strconv.Itoa(ranks)})
}

// Command runs a program on so many ranks. When ctx ends the launcher gets
// SIGTERM, so that it takes its ranks with it.
func (l Launcher) Command(ctx context.Context, ranks int, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.Program, append([]string{"-n", strconv.Itoa(ranks), program}, args...)...)
	cmd.Env = append(os.Environ(), Env()...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// EachLauncher runs test once for each MPI, skipping those that are not installed.
func EachLauncher(t *testing.T, test func(*testing.T, Launcher)) {
	for _, l := range Launchers {
		t.Run(l.Name, func(t *testing.T) {
			Need(t, l.Program)
			test(t, l)
		})
	}
}
