package launcher

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// owned lists the beginnings of the NAME=value entries that tie a process to its
// launcher. Other OMPI_* and SLURM_* entries are the user's or the job's.
var owned = []string{
	"PMI_", "PMIX_", "HYDI_", "MPI_LOCAL",
	"OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE=", "OMPI_APP_CTX_NUM_PROCS=", "OMPI_NUM_APP_CTX=",
	"OMPI_FIRST_RANKS=", "OMPI_ARGV=", "OMPI_COMMAND=", "OMPI_FILE_LOCATION=",
	"OMPI_MCA_ess", "OMPI_MCA_pmix=", "OMPI_MCA_initial_wdir=", "OMPI_MCA_mpi_oversubscribe=", "OMPI_MCA_orte_",
	"SLURM_CPU_BIND", "SLURM_STEP_ID=", "SLURM_STEPID=", "SLURM_STEP_NUM_TASKS=",
	"TASKFARM_OUT=", // the run folder that a batch job gives to this program alone
}

// settings are the OMPI_MCA_orte_* entries that people set themselves.
var settings = []string{
	"OMPI_MCA_orte_base_help_aggregate=", "OMPI_MCA_orte_keep_fqdn_hostnames=",
	"OMPI_MCA_orte_default_hostfile=", "OMPI_MCA_orte_launch_agent=", "OMPI_MCA_orte_rsh_agent=",
	"OMPI_MCA_orte_abort_on_non_zero_status=", "OMPI_MCA_orte_execute_quiet=",
}

// Strip returns a copy of environ without the launcher's variables.
func Strip(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		begins := func(prefix string) bool { return strings.HasPrefix(entry, prefix) }
		return slices.ContainsFunc(owned, begins) && !slices.ContainsFunc(settings, begins)
	})
}

// CloseOnExec keeps the launcher's and the library's descriptors from children.
func CloseOnExec() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}
