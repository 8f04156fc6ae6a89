package launcher

import (
	"cmp"
	"fmt"
	"os"
	"strings"
)

// Node is the name of this process's node: SLURM's for it, or the host name.
func Node() string {
	host, _ := os.Hostname()
	name := os.Getenv("SLURMD_NODENAME")
	if launch, _ := Detect(); launch.Kind == Hydra && name != "" {
		name = nodeOfProxy()
	}
	return cmp.Or(name, host, "localhost")
}

// nodeOfProxy is for MPICH's mpirun, which gives every rank the variables of the
// node that mpirun runs on. The proxy that starts a node's ranks has the right
// ones, and is the nearest ancestor that is not itself a rank.
func nodeOfProxy() string {
	for pid := fmt.Sprint(os.Getppid()); pid != ""; pid = field(pid, "status", "\n", "PPid:\t") {
		if field(pid, "environ", "\x00", "PMI_RANK=") == "" {
			return field(pid, "environ", "\x00", "SLURMD_NODENAME=")
		}
	}
	return ""
}

// field is the rest of the entry that begins with key, in one of a process's files.
func field(pid, file, separator, key string) string {
	text, _ := os.ReadFile("/proc/" + pid + "/" + file)
	_, rest, _ := strings.Cut(separator+string(text), separator+key)
	value, _, _ := strings.Cut(rest, separator)
	return value
}
