// Package report turns a run folder into one HTML page that needs no network and no script.
//
// A launch is one start or resume of a run. The timeline and the times describe the last launch
// that ran tasks; failures cover them all. Every part of the page has a fixed greatest size: past
// it, tasks merge into shades and lists keep their worst, so a million tasks cost no more to look
// at than a thousand.
package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/taskfarm-hpc/farm/jobs/shell"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// File is the report's name in a run folder.
const File = "report.html"

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	style template.CSS
)

// A page is what the template shows.
type page struct {
	Style                 template.CSS
	Name, Command, Status string
	Facts                 []fact
	Advice                []string
	Timeline              *timeline
	Account               *account
	Times, Memory         template.HTML
	Stragglers            []straggler
	Failures              []*cause
	MoreCauses            int
	Fit                   *posterior
}

type fact struct{ Value, Label, Class string }

// Write describes the run in dir, which may still be going.
func Write(w io.Writer, dir string) error {
	folder, err := rundir.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	var (
		r       *run
		list    *shell.Folder
		fitted  *posterior
		reading errgroup.Group
	)
	reading.Go(func() (err error) { r, err = readRun(folder, dir); return err })
	if shell.HasList(dir) {
		reading.Go(func() (err error) { list, err = shell.Open(dir); return err })
	}
	reading.Go(func() (err error) { fitted, err = readPosterior(dir); return err })
	if err = reading.Wait(); list != nil {
		defer list.Close()
	}
	if err == nil {
		r.commands, err = r.readCommands(list)
	}
	if err != nil {
		return err
	}
	return r.write(w, dir, fitted)
}

func (r *run) write(w io.Writer, dir string, fitted *posterior) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	p := &page{Style: style, Name: filepath.Base(absolute), Command: clip(strings.Join(r.Args, " "), 400), Status: r.status(), Fit: fitted}
	if len(r.spans) > 0 {
		p.Timeline, p.Account, p.Stragglers = r.timeline(), r.account(), r.stragglers()
		p.Times = histogram("Tasks by time taken", r.sorted, timeTicks)
		p.Memory = histogram("Tasks by peak memory", r.commands.memory, memoryTicks)
		p.Advice = r.advice(p.Account, fitted != nil)
	}
	p.Facts = r.facts(p.Account)
	p.Failures, p.MoreCauses = r.causes()
	t, err := template.New("page").Funcs(template.FuncMap{"percent": percent, "counted": counted}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

func (r *run) status() string {
	state := "Ended without a word (a crash or a kill); --resume continues it."
	switch {
	case r.live:
		state = "Still running at " + r.end.Format("15:04:05") + "; write the report again for more."
	case r.Stop != nil && r.Stop.Complete:
		state = "Finished."
	case r.Stop != nil:
		state = "Stopped: " + clip(cmp.Or(r.Stop.Error, r.Stop.Reason), 400)
	}
	started := "Started " + r.Time.Format("2 January 2006, 15:04 MST")
	if r.JobID != "" {
		started += " as SLURM job " + r.JobID
	}
	if r.Launches > 1 {
		started += fmt.Sprintf(", as launch %d of %d; times are for that launch", r.launchNumber, r.Launches)
	}
	return started + ". " + state
}

func (r *run) facts(a *account) []fact {
	facts := []fact{{Value: commas(r.done), Label: "done"}}
	if len(r.failures) > 0 {
		facts = append(facts, fact{commas(len(r.failures)), "failed", "bad"})
	}
	if r.cancelled > 0 {
		facts = append(facts, fact{Value: commas(r.cancelled), Label: "cancelled"})
	}
	if left := max(r.Tally.Total, r.commands.total) - r.done - len(r.failures) - r.cancelled; left > 0 && (r.Stop == nil || !r.Stop.Complete) {
		facts = append(facts, fact{Value: commas(left), Label: "not finished"})
	}
	nodes := len(slices.Compact(slices.Sorted(slices.Values(r.Hosts))))
	facts = append(facts, fact{Value: commas(len(r.Hosts)), Label: noun(len(r.Hosts), "rank") + " on " + counted(nodes, "node")})
	if a != nil {
		facts = append(facts, fact{Value: duration(r.elapsed), Label: "elapsed"}, fact{Value: percent(a.Dead), Label: "dead time"},
			fact{Value: commas(len(r.steals)), Label: noun(len(r.steals), "steal")})
	}
	return facts
}
