package shell

import (
	"fmt"
	"slices"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/console"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/source"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/template"
)

func (l *launch) summarize() {
	p, dir := l.snapshot(), l.farm.Dir()
	again := func(flag string) string { return commandLine(dir, []string{flag}, l.job.Flags, l.job.words()) }
	if l.job.Trial > 0 {
		defer l.reportTrial(again("--resume"))
	}
	if l.cfg.Quiet {
		return
	}
	earlier := ""
	if p.Resumed > 0 {
		earlier = fmt.Sprintf(" (%d from earlier)", p.Resumed)
	}
	l.console.Say("taskfarm: %s%s, after %s; the run folder is %s", p.Counts(), earlier, console.Duration(p.Elapsed), dir)
	for _, line := range l.failures.Lines() {
		l.console.Say("  %s", line)
	}
	if p.Failed > 0 {
		l.console.Say("To see why:  taskfarm logs %s --failed", template.Quote(dir))
	}
	if p.Failed+p.Cancelled > 0 {
		l.console.Say("To retry:    %s", again("--resume-failed"))
	}
	if p.Ended() < p.Total {
		l.console.Say("To continue: %s", again("--resume"))
	}
}

// commandLine returns a `taskfarm run` that can be pasted into a shell.
func commandLine(dir string, words ...[]string) string {
	line := "taskfarm run --out " + template.Quote(dir)
	for _, w := range slices.Concat(words...) {
		if !source.IsSeparator(w) && w != "{}" {
			w = template.Quote(w)
		}
		line += " " + w
	}
	return line
}
