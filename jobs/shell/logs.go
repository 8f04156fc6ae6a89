package shell

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/console"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// WriteLogs writes what the folder's tasks printed, each under a heading. If it was opened for
// one task, that task's two streams are repeated exactly; otherwise stderr is not used.
func (f *Folder) WriteLogs(stdout *bufio.Writer, stderr io.Writer, onlyFailed bool) error {
	single := f.single && !onlyFailed
	for t, err := range f.Tasks() {
		switch {
		case err != nil:
		case single && t.State == Pending:
			err = fmt.Errorf("task %d has not ended; to watch tasks while they run, use `run --log`", t.Number)
		case single:
			if _, err = t.Output.WriteTo(stdout); cmp.Or(err, stdout.Flush()) == nil {
				_, err = t.ErrorOutput.WriteTo(stderr)
			}
		case t.State.IsFailure(), t.Ran() && !onlyFailed:
			fmt.Fprintf(stdout, "==> task %d (%s): %s\n", t.Number, console.OneLine(cmp.Or(t.Error, string(t.State))), console.OneLine(t.Command))
			err = cmp.Or(writeLines(stdout, t.Output), writeLines(stdout, t.ErrorOutput))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeLines adds a final newline if the text lacks one.
func writeLines(w io.Writer, text rundir.Text) error {
	last := lastLine{tail: []byte("\n")}
	if _, err := text.WriteTo(io.MultiWriter(w, &last)); err != nil || last.tail[len(last.tail)-1] == '\n' {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
