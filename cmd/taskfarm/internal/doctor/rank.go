package doctor

import (
	"os"
	"path/filepath"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/internal/cpus"
	"github.com/taskfarm-hpc/farm/internal/executable"
	"github.com/taskfarm-hpc/farm/sampler/model"
)

// rank is what one rank finds out about itself.
type rank struct {
	Host       string
	Cores      int
	Mask       []int // the CPUs it may run on
	Width      int
	Binary     string // a hash
	SeesMarker bool
}

func examineSelf(world *comm.Comm, marker string) rank {
	binary, _ := executable.Hash() // ranks that cannot read theirs are alike
	_, err := os.Stat(marker)
	return rank{
		Host: world.Host(world.Rank()), Cores: comm.Cores(), Mask: cpus.Allowed(0),
		Width: model.Width(), Binary: binary, SeesMarker: err == nil,
	}
}

// leaveMarker writes a file for the other ranks to look for: in the run folder or,
// if a run would have to make that, in the nearest folder above it.
func (r *Report) leaveMarker(dir string) (path string, remove func()) {
	nearest, _ := filepath.Abs(dir)
	for _, err := os.Stat(nearest); os.IsNotExist(err); _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	file, err := os.CreateTemp(nearest, ".taskfarm-doctor-")
	if err != nil {
		r.fail("choose another folder with --out", "rank 0 cannot write a run folder in %s: %v", nearest, err)
		return "", func() {}
	}
	file.Close()
	return file.Name(), func() { os.Remove(file.Name()) }
}
