package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/taskfarm-hpc/farm/comm"
)

// Launcher is the words that start ranks, less their number: srun or an mpirun,
// with its options.
type Launcher []string

// ChooseLauncher returns a launcher that suits the MPI library in reach. It prefers
// srun, which binds, accounts for and signals the ranks as the site intends.
func ChooseLauncher(ctx context.Context) (Launcher, error) {
	abi, err := comm.InstalledMPI()
	if err != nil {
		return nil, err
	}
	wanted, mpirun := "pmi2", Launcher{"mpirun"}
	switch {
	case abi == "Open MPI":
		wanted, mpirun = "pmix", Launcher{"mpirun", "--bind-to", "none"}
	case os.Getenv("CRAY_MPICH_DIR") != "":
		wanted = "cray_shasta"
	case os.Getenv("I_MPI_ROOT") != "" && os.Getenv("I_MPI_PMI_LIBRARY") == "":
		return mpirun, nil // Intel MPI joins srun only through that library
	}
	if srunLoads(ctx, wanted) {
		return Launcher{"srun", "--mpi=" + wanted}, nil
	}
	if _, err := exec.LookPath(mpirun[0]); err != nil {
		return nil, fmt.Errorf("%s needs `srun --mpi=%s` or mpirun, and there is neither: load your site's MPI module", abi, wanted)
	}
	return mpirun, nil
}

// srunLoads reports whether srun can use an MPI plug-in. It lists pmix even where
// the library behind it is missing, so a trial that queues nothing has the last word.
func srunLoads(ctx context.Context, plugin string) bool {
	listed, alsoListed, _ := converse(ctx, "", "srun", "--mpi=list") // older releases list on standard error
	if !slices.Contains(strings.Fields(listed+" "+alsoListed), plugin) {
		return false
	}
	_, complaint, _ := converse(ctx, "", "srun", "--mpi="+plugin, "--test-only", "true")
	return !strings.Contains(complaint, "--mpi=list")
}

// around returns the words that run command across the allocation.
func (l Launcher) around(a *Allocation, command []string) []string {
	if len(l) == 0 {
		return command
	}
	options := []string{"-n", strconv.Itoa(a.Ranks())}
	if filepath.Base(l[0]) == "srun" {
		// Left alone, srun waits for ever on the ranks that outlive a dead one, copies
		// standard input to all, and in some releases ignores the job's cores per task.
		options = append(options, "--kill-on-bad-exit=1", "--input=0", "--export=ALL")
		if a.CPUsPerTask > 1 {
			options = append(options, "--cpus-per-task="+strconv.Itoa(a.CPUsPerTask))
		}
	}
	return slices.Concat(l[:1], options, l[1:], command) // the user's options come last, and win
}

// Relaunch replaces this process with copies of itself across the allocation. It
// returns only if it fails.
func (l Launcher) Relaunch(a *Allocation) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	words := l.around(a, append([]string{self}, os.Args[1:]...))
	path, err := exec.LookPath(words[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, words, os.Environ())
}
