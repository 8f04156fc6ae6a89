// Package mpi is the transport over the site's MPI, loaded at run time.
//
// A packet travels as a frame: its header and, if small, its data. One receive
// for frames is always posted, so a poll is one call. Larger data follows as a
// body, in chunks that go straight from the sender's slice to the receiver's.
// MPI moves nothing unless it is called, so a poller goroutine calls it for as
// long as the transport is open. Only non-blocking calls are used, under one
// lock; MPI's default handler ends the job if one fails.
package mpi

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/ebitengine/purego"

	"github.com/taskfarm-hpc/farm/comm/internal/launcher"
	"github.com/taskfarm-hpc/farm/comm/internal/wire"
)

const srunFix = "use `srun --mpi=pmix` with Open MPI or `srun --mpi=pmi2` with MPICH (`srun --mpi=list` shows what your site has)"

// ErrNoLibrary marks the failure to load a library.
var ErrNoLibrary = errors.New("cannot load MPI")

var started atomic.Bool

// Run initialises MPI, calls fn, and finalises. Packets arrive through deliver.
func Run(launch launcher.Launch, deliver wire.Deliver, fn func(*Transport)) error {
	if launch.Kind == launcher.SrunOnly {
		return fmt.Errorf("srun started %d copies with no MPI to join them, and each would do all the work: %s", launch.Size, srunFix)
	}
	if started.Swap(true) {
		return errors.New("MPI can start only once in a process: make one call to Run, and do all the work inside it")
	}
	runtime.LockOSThread() // Init and Finalize belong on one thread
	defer runtime.UnlockOSThread()
	lib, err := start(launch)
	if err != nil {
		return err
	}
	launcher.CloseOnExec()
	t := newTransport(lib, deliver)
	onOwnGoroutine(func() { fn(t) })
	t.close()
	defer keepSignalHandlers()()
	purego.SyscallN(lib.finalize)
	return nil
}

// onOwnGoroutine keeps fn off the locked thread, where every wake-up would cost
// a switch of threads.
func onOwnGoroutine(fn func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	<-done
}

func start(launch launcher.Launch) (*library, error) {
	defer keepSignalHandlers()()
	defer separateSharedMemory()()
	lib, err := open(launch.Kind)
	if err != nil {
		return nil, fmt.Errorf("rank %d on %s, started by %s, %w: %w", launch.Rank, launcher.Node(), launch.Kind, ErrNoLibrary, err)
	}
	// An Open MPI that cannot join its launcher would end the process, so ask first.
	if lib.abi == openMPI && (launch.Kind == launcher.Hydra || launch.Kind == launcher.SrunPMI && !lib.speaksPMI()) {
		return nil, mismatch(launch, lib)
	}
	var initThread func(argc, argv uintptr, required int32, provided *int32) int32
	var commSize func(comm uintptr, size *int32) int32
	purego.RegisterFunc(&initThread, lib.initThread)
	purego.RegisterFunc(&commSize, lib.commSize)
	var provided, size int32
	if code := initThread(0, 0, threadSerialized, &provided); code != 0 {
		return nil, fmt.Errorf("%s failed to start, with MPI error %d", lib.path, code)
	}
	if lib.abi == openMPI && launch.Kind == launcher.SrunPMIx {
		awaitInit()
	}
	commSize(lib.world, &size)
	switch {
	case int(size) != launch.Size:
		err = mismatch(launch, lib)
	case provided < threadSerialized:
		err = fmt.Errorf("%s was built without threads: set %s to an MPI that has MPI_THREAD_SERIALIZED", lib.path, libraryVariable)
	default:
		return lib, nil
	}
	purego.SyscallN(lib.finalize)
	return nil, err
}

func mismatch(launch launcher.Launch, lib *library) error {
	fix := "use that library's own mpirun"
	if launch.Kind == launcher.SrunPMIx || launch.Kind == launcher.SrunPMI {
		fix = srunFix
	}
	return fmt.Errorf("%s started %d ranks, but %s (%s) cannot join them, and each would do all the work: set %s to the launcher's MPI library, or %s",
		launch.Kind, launch.Size, lib.path, lib.abi, libraryVariable, fix)
}
