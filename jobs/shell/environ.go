package shell

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/bash"
)

type environment []string

func (e *environment) has(name string) bool {
	return slices.ContainsFunc(*e, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

func (e *environment) unset(names ...string) {
	*e = slices.DeleteFunc(*e, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

func (e *environment) set(value string, names ...string) {
	e.unset(names...)
	for _, name := range names {
		*e = append(*e, name+"="+value)
	}
}

var inSLURM = os.Getenv("SLURM_JOB_ID") != ""

// environment returns what all of a rank's tasks get.
func (w *worker) environment(group *comm.Comm) []string {
	e := environment(slices.Clone(w.environ))
	e.unset("TASKFARM_OUT") // or a farm inside a task would claim our folder
	if threads := w.seat.Threads; w.job.CPUs > 0 || threads > 0 && !e.has("OMP_NUM_THREADS") {
		if w.job.MPI { // its processes on this node share the cores
			here := slices.DeleteFunc(hostsOf(group), func(host string) bool { return host != group.Host(0) })
			threads = max(threads/len(here), 1)
		}
		e.set(strconv.Itoa(threads), "OMP_NUM_THREADS")
	}
	if w.job.CPUs > 0 && group.Size() == 1 {
		e.set(strconv.Itoa(w.job.CPUs), "SLURM_CPUS_PER_TASK")
	}
	if w.job.GPUs > 0 {
		e.set(strings.Join(w.seat.GPUs, ","), "CUDA_VISIBLE_DEVICES")
	}
	// A nested Open MPI would bind every task's first rank to the node's first core.
	e.set("none", "OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy")
	if inSLURM {
		e.narrowAllocation(group)
	}
	return e
}

// narrowAllocation makes a launcher inside a task start that task's ranks and no more.
func (e *environment) narrowAllocation(group *comm.Comm) {
	// A nested srun takes its shape from these, and would wait for the cores and memory that we hold.
	e.set("1", "SLURM_OVERLAP")
	e.set(strconv.Itoa(group.Size()), "SLURM_NTASKS", "SLURM_NPROCS")
	e.set(strconv.Itoa(countNodes(group)), "SLURM_NNODES", "SLURM_JOB_NUM_NODES")
	e.unset("SLURM_NTASKS_PER_NODE", "SLURM_DISTRIBUTION", "SLURM_MEM_PER_CPU")
	// A nested Open MPI looks for room in these, which our own launcher may have narrowed.
	if nodes, cores := os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_JOB_CPUS_PER_NODE"); nodes != "" && cores != "" {
		e.set(nodes, "SLURM_NODELIST")
		e.set(cores, "SLURM_TASKS_PER_NODE")
	}
}

// slotsByHost writes a, b, b as a:1,b:2. Given a mere list, Open MPI fills each node to its allocation.
func slotsByHost(hosts []string) string {
	slots := map[string]int{}
	for _, host := range hosts {
		slots[host]++
	}
	var parts []string
	for _, host := range hosts {
		if n, ok := slots[host]; ok {
			parts = append(parts, fmt.Sprintf("%s:%d", host, n))
			delete(slots, host)
		}
	}
	return strings.Join(parts, ",")
}

// launched starts a command on every rank of the group. Open MPI and MPICH both know these options.
func (w *worker) launched(line string, group *comm.Comm) string {
	launcher := fmt.Sprintf("%s -n %d --bind-to none", cmp.Or(w.job.Launcher, "mpirun"), group.Size())
	if countNodes(group) > 1 {
		launcher += " -host " + slotsByHost(hostsOf(group))
	} else if inSLURM {
		// Blind to SLURM, it forks here, and the processes stay on the task's cores and in its tree.
		launcher = "env -u SLURM_JOBID -u SLURM_NODELIST " + launcher
	}
	return "OMPI_MCA_rmaps_base_oversubscribe=1 " + bash.Launched(launcher, line)
}
