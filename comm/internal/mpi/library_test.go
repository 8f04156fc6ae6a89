package mpi

import (
	"runtime"
	"testing"

	"github.com/taskfarm-hpc/farm/comm/internal/launcher"
	"github.com/taskfarm-hpc/farm/internal/testenv"
)

// Were a component that is there not found, a working `srun --mpi=pmi2` would be refused.
func TestOpenMPINamesItsComponents(t *testing.T) {
	testenv.Need(t, testenv.OpenMPI.Program)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer keepSignalHandlers()()
	lib, err := open(launcher.OpenMPI)
	if err != nil {
		t.Fatal(err)
	}
	if !lib.hasComponent("pmix_isolated") || lib.hasComponent("pmix_imaginary") {
		t.Error("it should have pmix_isolated, and no pmix_imaginary")
	}
}
