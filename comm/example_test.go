package comm_test

import (
	"fmt"

	"github.com/taskfarm-hpc/farm/comm"
)

func Example() {
	err := comm.Run(4, func(world *comm.Comm) error {
		total := []float64{float64(world.Rank())}
		if err := world.Allreduce(total, comm.Sum); err != nil {
			return err
		}
		if world.Rank() == 0 {
			fmt.Println(total[0])
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// 6
	// <nil>
}
