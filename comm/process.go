package comm

import (
	"runtime"
	"sync"

	"github.com/taskfarm-hpc/farm/comm/internal/launcher"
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

// ChildEnv returns environ without the variables that tie a process to its
// launcher. A child given the result can start an mpirun or srun of its own; if
// it calls Run without one, it runs in-process.
func ChildEnv(environ []string) []string { return launcher.Strip(environ) }

// Cores is how many cores this process may use, by its affinity mask and its
// control group's quota.
func Cores() int { return cores() }

var cores = sync.OnceValue(func() int { return min(runtime.NumCPU(), quota()) })

var threads struct {
	sync.Mutex
	ranks int // running in this process
}

// reserveThreads gives each rank a thread, with two to spare for the poller and
// whoever listens. Go would otherwise run them behind a busy task, 10 ms at a
// time, in a rank bound to one core.
func reserveThreads(ranks int) (release func()) {
	threads.Lock()
	defer threads.Unlock()
	threads.ranks += ranks
	if need := threads.ranks + 2; runtime.GOMAXPROCS(0) < need {
		runtime.GOMAXPROCS(need)
	}
	return func() {
		threads.Lock()
		defer threads.Unlock()
		threads.ranks -= ranks
	}
}
