package inference

import (
	"cmp"
	"fmt"

	"github.com/taskfarm-hpc/farm/sampler"
)

// Settings say how to sample. Zero means the default, except for Seed.
type Settings struct {
	Chains       int // 4
	Draws        int // 1000 in each chain
	Warmup       int // until adaptation has settled
	Seed         uint64
	TargetAccept float64
	MaxDepth     int
}

// Defaults for Settings.
const (
	DefaultChains = 4
	DefaultDraws  = 1000
)

const (
	mostChains = 10_000
	mostShards = 10_000
	deepest    = 20
	mostValues = 1_000_000_000 // chains × draws × columns
)

func (s Settings) withDefaults() Settings {
	s.Chains = cmp.Or(s.Chains, DefaultChains)
	s.Draws = cmp.Or(s.Draws, DefaultDraws)
	s.TargetAccept = cmp.Or(s.TargetAccept, sampler.DefaultTargetAccept)
	s.MaxDepth = cmp.Or(s.MaxDepth, sampler.DefaultMaxDepth)
	return s
}

func (s Settings) check() error {
	if !(s.TargetAccept > 0 && s.TargetAccept < 1) {
		return fmt.Errorf("--target-accept is %g; it must lie between 0 and 1", s.TargetAccept)
	}
	return cmp.Or(
		within("--chains", s.Chains, 1, mostChains),
		within("--draws", s.Draws, 1, mostValues),
		within("--warmup", s.Warmup, 0, mostValues),
		within("--max-depth", s.MaxDepth, 1, deepest))
}

func within(name string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %d; it must be from %d to %d", name, value, max(least, 1), most)
	}
	return nil
}

// checkSize refuses draws that would not fit in memory or on a disk.
func (s Settings) checkSize(columns int, advice string) error {
	if float64(s.Chains)*float64(s.Draws)*float64(columns) > mostValues {
		return fmt.Errorf("%d chains of %d draws of %d columns are more than the limit of a billion values; %s", s.Chains, s.Draws, columns, advice)
	}
	return nil
}
