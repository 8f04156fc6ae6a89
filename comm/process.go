package comm

import (
	"os"
	"runtime"
	"strconv"
	"sync"

	"github.com/taskfarm-hpc/farm/comm/internal/launcher"
	"github.com/taskfarm-hpc/farm/comm/internal/mpi"
)

// Launched reports this process's rank and the world's size if a launcher started
// it. It reads only the environment, so it works before Run and after a failed one.
func Launched() (rank, size int, ok bool) {
	launch, ok := launcher.Detect()
	return launch.Rank, launch.Size, ok
}

// Launcher names what started this process, such as "srun --mpi=pmix". It is
// empty if there is no launcher.
func Launcher() string {
	launch, _ := launcher.Detect()
	return string(launch.Kind)
}

// Exit is [os.Exit], but sees to it that the launcher reports the status: MPICH's
// can otherwise report 0 for a run that a signal has stopped.
func Exit(status int) { launcher.Exit(status) }

// ErrNoLibrary is in the error of a [Run] that could not load MPI. Unlike Run's
// other errors, no other rank hears of it: those that have a library wait for
// this one until it calls [Abort].
var ErrNoLibrary = mpi.ErrNoLibrary

// Abort is [Exit] for a rank that has not joined the others, and has the launcher
// end them too. srun does that only with --kill-on-bad-exit.
func Abort(status int) { launcher.Abort(status) }

// InstalledMPI is "Open MPI" or "MPICH": the ABI of the library that
// $TASKFARM_MPI_LIB names, or that belongs to the mpirun on PATH, or that the
// system has. It loads the library but does not start it.
func InstalledMPI() (abi string, err error) { return mpi.Installed() }

// ChildEnv returns environ without the variables that tie a process to its
// launcher. A child given the result can start an mpirun or srun of its own; if
// it calls Run without one, it runs in-process.
func ChildEnv(environ []string) []string { return launcher.Strip(environ) }

// Cores is how many cores this process may use, by its affinity mask, its
// control group's quota, and its SLURM job's share of the node.
func Cores() int { return cores() }

var cores = sync.OnceValue(func() int {
	cores := min(runtime.NumCPU(), quota())
	// Not every site confines a job to its share.
	if share, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_ON_NODE")); share > 0 {
		return min(cores, share)
	}
	return cores
})

var threads struct {
	sync.Mutex
	ranks int // running in this process
}

// reserveThreads gives each rank a thread, and leaves some for the poller (which
// keeps one), the program and whoever listens. In a rank bound to one core, Go would
// otherwise run them behind a busy task, 10 ms at a time.
func reserveThreads(ranks int) (release func()) {
	threads.Lock()
	defer threads.Unlock()
	threads.ranks += ranks
	if need := max(threads.ranks+3, Cores()+1); runtime.GOMAXPROCS(0) < need {
		runtime.GOMAXPROCS(need)
	}
	return func() {
		threads.Lock()
		defer threads.Unlock()
		threads.ranks -= ranks
	}
}
