package identity

import (
	"encoding/binary"
	"testing"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// Run folders hold IDs, so these must never change.
func TestIDsAreStable(t *testing.T) {
	var c Counter
	for _, want := range []string{"4b5b071c4a5bddaf2ce3eaa63264bf95", "2249b29204fa14f7e264a0f46671cdc7"} {
		if got := c.Next(Of(Seed("square"), []byte("7"))).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRepeatsAreToldApartAsTheTableGrows(t *testing.T) {
	const inputs = 300_000
	var c Counter
	seen := map[rundir.ID]bool{}
	for round := range 2 {
		ids := make([]rundir.ID, inputs)
		for i := range ids {
			ids[i] = Of(1, binary.AppendUvarint(nil, uint64(i)))
		}
		first := ids[inputs-1]
		c.NextAll(ids)
		for _, id := range ids {
			seen[id] = true
		}
		if (ids[inputs-1] == first) != (round == 0) || len(seen) != (round+1)*inputs {
			t.Fatalf("round %d: %d IDs", round, len(seen))
		}
		c.Reserve(4 * inputs)
	}
}
