package launcher

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// Once Hydra has passed on a signal, it keeps a rank's status only if it reaps the
// rank while some output is still open, and it tries only when something happens on
// one. This script outlives rank $1, closes one output, and holds the other until
// the rank is reaped.
const holdOutput = `
while grep -qs "^PPid:.$1\$" /proc/$$/status; do sleep 0.01; done
exec >&-
tries=0
while [ $((tries += 1)) -lt 200 ] && kill -0 $1 2>/dev/null; do sleep 0.01; done`

// Exit ends the process so that the launcher reports its status.
func Exit(status int) {
	if launch, _ := Detect(); launch.Kind == Hydra && status != 0 {
		CloseOnExec() // Hydra leaves copies of both outputs in a rank
		holder := exec.Command("/bin/sh", "-c", holdOutput, "sh", strconv.Itoa(os.Getpid()))
		holder.Stdout, holder.Stderr = os.Stdout, os.Stderr
		_ = holder.Start()
	}
	os.Exit(status)
}

// Abort is Exit for a rank that never reached MPI_Init, where the others may be
// waiting. Hydra takes no notice of such a rank's status, and has to be told.
func Abort(status int) {
	launch, _ := Detect()
	if fd, err := strconv.Atoi(os.Getenv("PMI_FD")); launch.Kind == Hydra && err == nil {
		time.Sleep(200 * time.Millisecond) // it drops the output that it has not passed on yet
		_, _ = syscall.Write(fd, fmt.Appendf(nil, "cmd=abort exitcode=%d\n", status))
	}
	Exit(status)
}
