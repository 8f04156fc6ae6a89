package launcher

import (
	"slices"
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	const batch = "SLURM_JOB_ID=7 SLURM_NTASKS=6 SLURM_PROCID=0 "
	const step = batch + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=6 SLURM_PROCID=2 "
	for environment, want := range map[string]Launch{
		"":                               {},
		batch:                            {},
		batch + "SLURM_STEP_NUM_TASKS=1": {},
		step:                             {SrunOnly, 2, 6},
		step + "PMIX_RANK=2":             {SrunPMIx, 2, 6},
		step + "PMI_RANK=2 PMI_SIZE=6":   {SrunPMI, 2, 6},
		step + "PMI_RANK=1 PMI_SIZE=3 MPI_LOCALNRANKS=2":                   {Hydra, 1, 3},
		step + "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 PMIX_RANK=1": {OpenMPI, 1, 3},
	} {
		detect := func(environ []string, want Launch) {
			t.Run("", func(t *testing.T) {
				for _, entry := range environ {
					name, value, _ := strings.Cut(entry, "=")
					t.Setenv(name, value)
				}
				if got, ok := Detect(); got != want || ok != (want != Launch{}) {
					t.Errorf("%q: got %v, %v; want %v", environ, got, ok, want)
				}
			})
		}
		detect(strings.Fields(environment), want)
		detect(Strip(strings.Fields(environment)), Launch{})
	}
}

func TestStripKeepsTheUsersSettings(t *testing.T) {
	kept := strings.Fields("PATH=/bin SLURM_CONF=/c SLURM_JOB_ID=1 OMPI_MCA_btl=self OMPI_MCA_orte_keep_fqdn_hostnames=1 OMPI_ALLOW_RUN_AS_ROOT=1")
	dropped := strings.Fields("PMI_FD=5 PMIX_NAMESPACE=x HYDI_CONTROL_FD=4 OMPI_MCA_ess_base_jobid=1 OMPI_MCA_pmix=^s1 OMPI_MCA_orte_hnp_uri=x SLURM_CPU_BIND_LIST=0x1")
	if got := Strip(slices.Concat(dropped, kept)); !slices.Equal(got, kept) {
		t.Errorf("got %q, want %q", got, kept)
	}
}
