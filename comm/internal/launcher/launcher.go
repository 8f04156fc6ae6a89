// Package launcher reads, from the environment alone, what started this process.
package launcher

import (
	"os"
	"strconv"
)

// Kind names a launcher as a user would.
type Kind string

const (
	OpenMPI  Kind = "Open MPI's mpirun"
	Hydra    Kind = "MPICH's mpirun"
	SrunPMIx Kind = "srun --mpi=pmix"
	SrunPMI  Kind = "srun --mpi=pmi2"
	SrunOnly Kind = "srun without --mpi"
	OtherPMI Kind = "a PMI launcher"
)

// Launch is this process's place among those that a launcher started.
type Launch struct {
	Kind       Kind
	Rank, Size int
}

// Detect finds the launcher, if there is one. An mpirun comes first, because
// inside an allocation it starts its own daemons with srun. A batch script has
// SLURM_NTASKS and SLURM_PROCID but no step, and so no launcher.
func Detect() (Launch, bool) {
	if l, ok := read(OpenMPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"); ok {
		return l, true
	}
	step, inStep := read(SrunOnly, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
	if l, ok := read(OtherPMI, "PMI_RANK", "PMI_SIZE"); ok {
		if isSet("MPI_LOCALNRANKS") {
			l.Kind = Hydra
		} else if inStep {
			l.Kind = SrunPMI
		}
		return l, true
	}
	if inStep && isSet("PMIX_RANK") {
		step.Kind = SrunPMIx
		return step, true
	}
	// Cray's plug-in, and Intel MPI given SLURM's PMI library, need none of those variables.
	if inStep && (isSet("PALS_RANKID") || isSet("I_MPI_PMI_LIBRARY")) {
		step.Kind = OtherPMI
		return step, true
	}
	if inStep && step.Size > 1 && !interactive() {
		return step, true
	}
	return Launch{}, false
}

func read(kind Kind, rankVariable, sizeVariable string) (Launch, bool) {
	rank, rankErr := strconv.Atoi(os.Getenv(rankVariable))
	size, sizeErr := strconv.Atoi(os.Getenv(sizeVariable))
	return Launch{kind, rank, size}, rankErr == nil && sizeErr == nil
}

func isSet(variable string) bool { return os.Getenv(variable) != "" }

// interactive reports a command typed into the shell of `srun --pty` or salloc:
// the step may have many tasks, but only this one runs the command.
func interactive() bool {
	if !isSet("SLURM_PTY_PORT") {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	terminal.Close()
	return true
}
