package place

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/taskfarm-hpc/farm/internal/cpus"
)

// Survey returns this process's offer.
func Survey(host string) Offer {
	o := Offer{Host: host, Own: cpus.Allowed(os.Getpid()), GPUs: visibleGPUs()}
	o.Free = union(o.Own, cpus.Allowed(openMPILauncher()))
	if os.Getenv("SLURM_STEP_ID") != "" {
		perRank, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_PER_TASK"))
		o.Keep = perRank > 1 && len(o.Own) >= perRank
		o.PrivateGPUs = os.Getenv("SLURM_GPUS_PER_TASK") != "" || strings.Contains(os.Getenv("SLURM_TRES_PER_TASK"), "gpu")
	}
	return o
}

// openMPILauncher returns the nearest ancestor, or this process, that is not part of an Open MPI
// rank. Open MPI binds ranks without being asked, so its own cores are the ones that we were given.
func openMPILauncher() int {
	const mark = "OMPI_COMM_WORLD_RANK"
	if os.Getenv(mark) == "" {
		return os.Getpid()
	}
	pid := os.Getppid()
	for { // past wrapper scripts
		environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		_, after, _ := strings.Cut(string(status), "\nPPid:\t")
		parent, _, _ := strings.Cut(after, "\n")
		if !strings.Contains(string(environ), mark+"=") {
			return pid
		}
		pid, _ = strconv.Atoi(parent)
	}
}

func visibleGPUs() (gpus []string) {
	if list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		for gpu := range strings.SplitSeq(list, ",") {
			if gpu = strings.TrimSpace(gpu); gpu == "" || gpu[0] == '-' || gpu == "NoDevFiles" {
				break // CUDA ignores all that follows an invalid entry
			}
			gpus = append(gpus, gpu)
		}
		return gpus
	}
	devices, _ := filepath.Glob("/dev/nvidia[0-9]*")
	for i := range devices {
		gpus = append(gpus, strconv.Itoa(i))
	}
	return gpus
}

// local lists the beginnings of entries that describe one node or rank.
var local = []string{
	"HOSTNAME=", "HOST=", "TMPDIR=", "PWD=", "DISPLAY=", "XDG_", "SSH_", "DBUS_", "KRB5CCNAME=", "SLURM", "PBS_",
	"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=", "ZE_AFFINITY_MASK=",
}

// Environ returns the environment for tasks on another node than the first. Open MPI gives ranks
// there little of the user's, so the first rank's is laid over their own.
func Environ(own, first []string) []string {
	isLocal := func(entry string) bool {
		return slices.ContainsFunc(local, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	}
	all := slices.DeleteFunc(slices.Clone(first), isLocal)
	has := map[string]bool{}
	for _, entry := range all {
		has[entry[:strings.IndexByte(entry, '=')+1]] = true
	}
	return append(all, slices.DeleteFunc(slices.Clone(own), func(entry string) bool {
		return has[entry[:strings.IndexByte(entry, '=')+1]]
	})...)
}
