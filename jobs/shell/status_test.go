package shell_test

import (
	"context"
	"errors"
	"testing"

	"github.com/taskfarm-hpc/farm/taskfarm"
)

var even = taskfarm.Define("even", func(_ *taskfarm.Task, n int) (int, error) {
	if n%2 == 1 {
		return 0, errors.New("odd")
	}
	return n, nil
})

func TestStatusOfAGoProgram(t *testing.T) {
	u := newUser(t)
	if err := taskfarm.Run(t.Context(), taskfarm.Config{Dir: u.dir + "/d", Quiet: true}, func(ctx context.Context, f *taskfarm.Farm) error {
		_, _ = even.Map(ctx, f, []int{1, 2, 4})
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	u.expect("taskfarm status d; taskfarm results d 2>&1 | grep -c 'no list of commands'", "d: finished\n2 of 3 tasks done, 1 failed\n1")
}
