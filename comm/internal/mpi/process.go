package mpi

import (
	"os"
	"strings"

	"github.com/ebitengine/purego"
)

// keepSignalHandlers undoes, when restore is called, what a library has done to
// the handling of signals. UCX's handler would turn a nil dereference in one task
// into a dead job, and MPICH's for SIGUSR1 runs on a stack that Go cannot survive.
func keepSignalHandlers() (restore func()) {
	type action [32]uint64 // room for any system's struct sigaction
	var sigaction func(signal int32, set, old *action) int32
	purego.RegisterLibFunc(&sigaction, purego.RTLD_DEFAULT, "sigaction")
	saved := make([]action, 32)
	for signal := 1; signal < len(saved); signal++ {
		sigaction(int32(signal), nil, &saved[signal])
	}
	// Those that can be asked not to interfere even for a moment.
	unset := setDefaults(map[string]string{
		"UCX_ERROR_SIGNALS": "", "UCX_DEBUG_SIGNO": "0", "IPATH_NO_BACKTRACE": "1", "HFI_NO_BACKTRACE": "1",
	})
	return func() {
		unset()
		for signal := 1; signal < len(saved); signal++ {
			sigaction(int32(signal), &saved[signal], nil)
		}
	}
}

// separateSharedMemory is for a machine that hosts several SLURM nodes. Open MPI
// names a rank's segment by host name and rank within the node, so two ranks would
// take the same one and crash.
func separateSharedMemory() (restore func()) {
	host, _ := os.Hostname()
	node := os.Getenv("SLURMD_NODENAME")
	if node == "" || strings.HasPrefix(host+".", node+".") {
		return func() {}
	}
	// The launcher makes this folder for each node, and removes it after a crash too.
	dir := os.Getenv("PMIX_SERVER_TMPDIR")
	if dir == "" {
		return func() {}
	}
	return setDefaults(map[string]string{"OMPI_MCA_btl_vader_backing_directory": dir})
}

// setDefaults sets those of the environment variables that the user has not.
func setDefaults(defaults map[string]string) (restore func()) {
	var added []string
	for name, value := range defaults {
		if _, set := os.LookupEnv(name); !set {
			os.Setenv(name, value)
			added = append(added, name)
		}
	}
	return func() {
		for _, name := range added {
			os.Unsetenv(name)
		}
	}
}
