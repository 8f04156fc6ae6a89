package shell_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/taskfarm-hpc/farm/internal/testenv"
)

// The cluster has four cores on n1 and two on n2, so the second group of three spans both.
// At the end the job is cancelled, under tasks that would hide it.
const launchersInTasks = `#!/bin/bash
run="srun --mpi=pmix taskfarm run --quiet --group-size 3"
meet='touch here{#}; until [[ -e here1 && -e here2 ]]; do sleep 0.05; done'
$run --array 1-2 -- "$meet; srun ./node | sort | xargs" | sort
for launcher in mpirun.openmpi mpirun.mpich; do
	rm here?
	$run --mpi --launcher $launcher --array 1-2 -- "./node \"$meet\" | sort | xargs" | sort
done
(until [[ $(ls began* 2>/dev/null | wc -l) = 6 ]]; do sleep 0.05; done; scancel $SLURM_JOB_ID) &
srun --mpi=pmix taskfarm run --out cut --array 1-6 -- 'exec 2>&-; touch began{}; sleep 600; true'`

// Launchers copy the environment from node to node, so the node is read from the one that SLURM gave the parent.
const node = `#!/bin/bash
[[ -z $1 ]] && echo $SLURMD_NODENAME && exit
eval "$1"; tr '\0' '\n' < /proc/$PPID/environ | sed -n 's/^SLURMD_NODENAME=//p'`

func TestUnderSLURM(t *testing.T) {
	for _, program := range []string{"/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged", testenv.OpenMPI.Program, testenv.MPICH.Program} {
		testenv.Need(t, program)
	}
	u := newUser(t)
	cluster, _ := filepath.Abs("../../.ci/slurm-cluster")
	state, err := os.MkdirTemp("", "slurm") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(state)
	defer u.try(cluster + " stop " + state)
	u.write("job", launchersInTasks)
	u.write("node", node)
	const both = "n1 n1 n1\nn1 n2 n2"
	u.expect(cluster+" start "+state+` >&2; export SLURM_CONF=`+state+`/slurm.conf OMPI_MCA_btl=self,tcp TMPDIR=`+state+`
		sbatch -N 2 -n 6 -t 2 -o log -e errors job >&2; await '[[ -z $(squeue -h) ]]'; cat log; cat errors >&2; taskfarm status cut | grep done`,
		both+"\n"+both+"\n"+both+"\n0 of 6 tasks done")
}
