package shell

import (
	"fmt"
	"os"
	"strings"

	"github.com/taskfarm-hpc/farm/taskfarm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// A jobLog is the table that GNU parallel's --joblog writes. A nil one writes nothing.
type jobLog struct {
	file *os.File
	here string // the host that is written as ":"
}

func openJobLog(path string, resume bool, here string) (*jobLog, error) {
	if path == "" {
		return nil, nil
	}
	path, extend := strings.CutPrefix(path, "+")
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !extend && !resume {
		flags |= os.O_TRUNC
	}
	if path == "-" {
		path, flags = "/dev/stdout", os.O_WRONLY|os.O_APPEND
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return nil, fmt.Errorf("--joblog: %w", err)
	}
	info, err := file.Stat()
	if err == nil && info.Size() == 0 {
		_, err = file.WriteString("Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n")
	}
	return &jobLog{file, here}, err
}

func (l *jobLog) add(o outcome, failure *taskfarm.TaskError) error {
	if l == nil {
		return nil
	}
	host, exit := o.Host, o.Value.Exit
	if host == l.here {
		host = ":"
	}
	if failure != nil && (failure.Kind != rundir.Failed || exit == 0 && o.Value.Signal == 0) {
		exit = -1 // we ended it, or never began
	}
	_, err := fmt.Fprintf(l.file, "%d\t%s\t%.3f\t%10.3f\t0\t%d\t%d\t%d\t%s\n", o.Input.Number, host,
		float64(max(o.Started.UnixMilli(), 0))/1000, o.Duration.Seconds(), o.Output.Len(), exit, o.Value.Signal,
		strings.ReplaceAll(shown(o.Input.Command, o.Value), "\n", "\x00"))
	return err
}

func (l *jobLog) close() {
	if l != nil {
		l.file.Close()
	}
}
