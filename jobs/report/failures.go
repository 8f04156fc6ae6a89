package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/acarl005/stripansi"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

const (
	maxCauses, maxExamples = 20, 3
	tailBytes, tailLines   = 2000, 15
)

// A cause is the failures whose messages differ only in numbers.
type cause struct {
	Message  string
	Count    int
	Examples []example
	first    []*rundir.Finish
}

type example struct{ Name, Host, Time, Error, Output, ErrorOutput string }

// causes returns the commonest, and how many others there are.
func (r *run) causes() (list []*cause, more int) {
	byKey := map[string]*cause{}
	for _, f := range r.failures {
		key := withoutNumbers(r.message(f))
		if _, isCommand := r.commands.byID[f.ID]; isCommand {
			key += firstLine(f.Error) // exit statuses are causes of their own
		}
		c := byKey[key]
		if c == nil {
			c = &cause{}
			byKey[key] = c
		}
		c.Count++
		c.first = append(c.first, f)
		slices.SortFunc(c.first, func(a, b *rundir.Finish) int { return cmp.Or(a.Index-b.Index, a.Started.Compare(b.Started)) })
		c.first = c.first[:min(len(c.first), maxExamples)]
	}
	list = slices.SortedFunc(maps.Values(byKey), func(a, b *cause) int { return cmp.Or(b.Count-a.Count, a.first[0].Index-b.first[0].Index) })
	list = list[:min(len(list), maxCauses)]
	for _, c := range list {
		c.Message = r.message(c.first[0])
		for _, f := range c.first {
			e := example{Name: r.name(f.ID, f.Function, f.Index), Host: clip(f.Host, 80), Time: duration(f.Duration.Seconds()), Output: tail(f.Output), ErrorOutput: tail(f.ErrorOutput)}
			if f.Error != firstLine(c.first[0].Error) {
				e.Error = clip(f.Error, tailBytes)
			}
			c.Examples = append(c.Examples, e)
		}
	}
	return list, len(byKey) - len(list)
}

func (r *run) message(f *rundir.Finish) string {
	message := cmp.Or(firstLine(f.Error), f.Outcome.String())
	if words := r.commands.byID[f.ID].lastWords; words != "" {
		message += ": " + words
	}
	return clip(message, 300)
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

func withoutNumbers(s string) string {
	return strings.Join(strings.FieldsFunc(s, unicode.IsDigit), "")
}

// tail returns the last lines of a task's output, without a terminal's colour codes.
func tail(text rundir.Text) string {
	end, err := text.Tail(tailBytes)
	if err != nil {
		return "(the output cannot be read: " + err.Error() + ")"
	}
	lines := strings.Split(strings.TrimRight(stripansi.Strip(string(end)), "\r\n"), "\n")
	if len(lines) > tailLines || text.Len() > tailBytes {
		lines = append([]string{"…"}, lines[max(0, len(lines)-tailLines):]...)
	}
	return strings.ToValidUTF8(strings.Join(lines, "\n"), "\ufffd")
}
