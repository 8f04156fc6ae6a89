package scaling

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/internal/cpus"
	"github.com/taskfarm-hpc/farm/taskfarm"
)

// Workloads are the ones that a Study can name.
var Workloads = []string{"even", "heavy-tailed", "skewed", "sampler"}

// The fewest ranks tried are this fraction of all, which bounds the time that
// strong scaling takes on them.
const widestRange = 16

// A Case is one measurement.
type Case struct {
	Workload  string `json:"workload"`
	Scaling   string `json:"scaling"`
	GroupSize int    `json:"group_size"`
	Stealing  bool   `json:"stealing"`
	Ranks     int    `json:"ranks"`
	SizedFor  int    `json:"sized_for"` // the ranks whose share of work it has
	Tasks     int    `json:"tasks"`
}

func (c Case) String() string {
	return fmt.Sprintf("%s, %s, %s, %d tasks on %d ranks", c.Workload, c.Scaling, c.series(), c.Tasks, c.Ranks)
}

func (c Case) series() string {
	name := fmt.Sprintf("groups of %d", c.GroupSize)
	if c.GroupSize == taskfarm.PerNode {
		name = "a group a node"
	}
	if !c.Stealing {
		name += " without stealing"
	}
	return name
}

// cases lists the baseline of each workload and scaling before the rest.
func (s Study) cases(hosts []string) (cases []Case) {
	all := len(hosts)
	var counts []int
	for n := max(all/widestRange, 1); n < all; n *= 2 {
		counts = append(counts, n)
	}
	sizes := []int{1, 2}
	if s.Farm.GroupSize != 0 {
		sizes = []int{min(s.Farm.GroupSize, all)}
	} else if len(slices.Compact(slices.Clone(hosts))) > 1 {
		sizes = append(sizes, taskfarm.PerNode)
	}
	for _, workload := range s.Workloads {
		for _, scaling := range []string{"strong", "weak"} {
			for _, size := range sizes {
				for _, stealing := range []bool{true, false} {
					for _, ranks := range append(counts, all) {
						c := Case{workload, scaling, size, stealing, ranks, ranks, 0}
						if scaling == "strong" {
							c.SizedFor = all
						}
						if c.Tasks = c.SizedFor * s.TasksEach; workload == "sampler" {
							c.Tasks = c.SizedFor // chains
						}
						if ranks >= size && (stealing || workload != "sampler") {
							cases = append(cases, c)
						}
					}
				}
			}
		}
	}
	return cases
}

// countCores is a collective, and gives rank 0 the cores of all ranks together.
func countCores(world *comm.Comm) (int, error) {
	if world.Transport() == "in-process" {
		return comm.Cores(), nil
	}
	var own []byte
	for _, cpu := range cpus.Allowed(0) {
		own = fmt.Appendf(own, "%s/%d ", world.Host(world.Rank()), cpu)
	}
	all, err := world.Gather(0, own)
	cores := strings.Fields(string(bytes.Join(all, nil)))
	slices.Sort(cores)
	return len(slices.Compact(cores)), err
}
