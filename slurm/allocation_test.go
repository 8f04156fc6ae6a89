package slurm_test

import (
	"fmt"
	"strings"
	"testing"
)

// inJob wraps a script so that it runs as a batch job on all six cores, and shows its log.
func inJob(script string) string {
	return fmt.Sprintf(`id=$(sbatch --parsable --nodes 2 --ntasks 6 --time 5 --wrap %q)
		until %s; do sleep 0.1; done
		cat slurm-$id.out
		scontrol show job $id | grep -q JobState=COMPLETED`, script, queueIsEmpty)
}

// meet is a command that waits until each of so many groups has begun a task.
func meet(groups int) string {
	return fmt.Sprintf("'touch met.{%%}; until ls met.{1..%d} &>/dev/null; do sleep 0.05; done'", groups)
}

func TestEveryLauncherReachesBothNodes(t *testing.T) {
	c := startCluster(t)
	c.run("taskfarm example e --model small")
	for i, launcher := range []string{"srun --mpi=pmix", "srun --mpi=pmi2", "mpirun.openmpi -n 6", "mpirun.mpich -n 6", ""} {
		c.run(inJob(fmt.Sprintf("%s taskfarm run --out r%d --array 1-12 -- %s", launcher, i, meet(6))))
		c.run("rm met.*")
		j := c.journal(fmt.Sprint("r", i))
		c.eachDoneOnce(j, 12)
		if got := fmt.Sprint(j.launches[0].Hosts); got != "[n1 n1 n1 n1 n2 n2]" {
			t.Errorf("%q: ranks on %s", launcher, got)
		}
		c.run(inJob(fmt.Sprintf("%s taskfarm sample --out s%d --seed 1 e/model.toml", launcher, i)))
		c.run(fmt.Sprintf("cmp s0/summary.csv s%d/summary.csv", i))
		if hosts := c.journal(fmt.Sprint("s", i)).launches[0].Hosts; len(hosts) != 6 {
			t.Errorf("%q: sampled on %v", launcher, hosts)
		}
		if launcher != "" {
			c.prints(inJob(launcher+" squares 2>/dev/null"), "sum 650 on 6 ranks")
		}
	}
}

func TestARankSlowToStartIsWaitedFor(t *testing.T) {
	c := startCluster(t)
	c.compilePreload("straggler")
	c.prints(`srun --mpi=pmix --ntasks 6 bash -c '((SLURM_PROCID)) || export LD_PRELOAD=$PWD/straggler.so; exec squares 2>/dev/null'`,
		"sum 650 on 6 ranks")
}

func TestOpenMPIWithoutPMIIsRefusedWithTheFix(t *testing.T) {
	c := startCluster(t)
	output := c.exits(255, "TASKFARM_MPI_LIB=libmpi.so.40 srun --mpi=pmi2 --ntasks 2 squares", "srun --mpi=pmix")
	if strings.Count(output, "cannot join them") != 1 || strings.Contains(output, "MPI_Init") {
		t.Errorf("want the one refusal:\n%s", output)
	}
}

func TestSrunWithoutMPIRunsNothing(t *testing.T) {
	c := startCluster(t)
	for _, command := range []string{"taskfarm run --out r -- touch {} ::: ran", "squares"} {
		output := c.exits(255, "srun --ntasks 6 "+command, "srun --mpi=pmix", "srun --mpi=pmi2")
		if strings.Count(output, "each would do all the work") != 1 || strings.Contains(output, "sum") {
			t.Errorf("want the one refusal:\n%s", output)
		}
	}
	c.prints("ls", "")
	c.exits(255, "srun --ntasks 6 taskfarm doctor", "problem: srun started 6 copies")
	c.run("srun --ntasks 1 squares", "sum 650")
}

func TestGroupOnEachUnequalNode(t *testing.T) {
	c := startCluster(t)
	c.run(inJob("taskfarm run --out r --group-size node --array 1-4 -- " + meet(2)))
	j := c.journal("r")
	c.eachDoneOnce(j, 4)
	for _, f := range j.finishes {
		if got := fmt.Sprint(f.Group, f.Host, f.Rank); got != "0n10" && got != "1n24" {
			t.Errorf("group %d is led by rank %d on %s", f.Group, f.Rank, f.Host)
		}
	}
}

func TestRunInsideATaskStaysInProcess(t *testing.T) {
	c := startCluster(t)
	c.run(inJob("taskfarm run --out r -- taskfarm {} ::: doctor"), "none: ranks run in-process")
}

func TestDoctorInAJob(t *testing.T) {
	c := startCluster(t)
	c.run(inJob("taskfarm doctor"), "2 nodes, 6 CPUs", "6: 4 on n1, 2 on n2", "µs to rank 4 on n2", "every rank sees it")
	c.run(inJob("srun --mpi=pmi2 taskfarm doctor"), "srun --mpi=pmi2", "MPICH ABI")
	for _, launcher := range []string{"srun --mpi=pmix --kill-on-bad-exit -n 2", "mpirun.mpich -n 2"} {
		c.run("! "+launcher+` bash -c '((${PMI_RANK:-$SLURM_PROCID})) && export TASKFARM_MPI_LIB=/no/such.so; exec taskfarm doctor'`,
			"rank 1 on", "cannot load MPI")
	}
	c.run("salloc --nodes 2 taskfarm doctor", "1 on n1, 1 on n2")
	c.run("salloc --nodes 2 taskfarm doctor -j 1", "nodes with no rank")
}

func TestRunInOwnScriptStopsBeforeTheLimit(t *testing.T) {
	c := startCluster(t)
	c.exits(138, "sbatch --wait --nodes 2 --time 1 --wrap 'taskfarm run --out r --stop-before 55s --array 1-2 -- sleep 10{}'")
	if j := c.journal("r"); len(j.finishes) != 0 || len(j.stops) != 1 || !strings.Contains(j.stops[0].Reason, "time") {
		t.Errorf("want pending tasks and the reason, got %+v", j)
	}
}
