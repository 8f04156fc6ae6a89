package console

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	causesKept, causesShown = 1000, 8
	tasksShown              = 5
)

// Failures groups failed tasks by cause. The zero value is ready.
type Failures struct{ causes map[string]*cause }

type cause struct {
	text  string
	count int
	tasks []int // the lowest numbers
}

// Numbers, quoted names and paths differ from task to task when the cause is the same.
var particulars = regexp.MustCompile(`'[^']*'|"[^"]*"|\S*[0-9/]\S*`)

// Add notes a task's error, and the last line of its error output.
func (f *Failures) Add(task int, problem, lastWords string) {
	if f.causes == nil {
		f.causes = map[string]*cause{}
	}
	key := problem + "\n" + particulars.ReplaceAllString(lastWords, "")
	if f.causes[key] == nil && len(f.causes) >= causesKept {
		key, problem, lastWords = "", "other causes", ""
	}
	c := cmp.Or(f.causes[key], &cause{})
	f.causes[key] = c
	if c.count == 0 || task < c.tasks[0] {
		if c.text = problem; lastWords != "" {
			c.text += ": " + lastWords
		}
	}
	c.count++
	c.tasks = append(c.tasks, task)
	slices.Sort(c.tasks)
	c.tasks = c.tasks[:min(len(c.tasks), tasksShown)]
}

// Lines describes the causes, commonest first.
func (f *Failures) Lines() (lines []string) {
	causes := slices.SortedFunc(maps.Values(f.causes), func(a, b *cause) int {
		return cmp.Or(b.count-a.count, a.tasks[0]-b.tasks[0])
	})
	for i, c := range causes {
		if i == causesShown {
			return append(lines, fmt.Sprintf("and %d rarer causes", len(causes)-i))
		}
		tasks := strings.ReplaceAll(strings.Trim(fmt.Sprint(c.tasks), "[]"), " ", ", ")
		if c.count > len(c.tasks) {
			tasks += ", ..."
		}
		if tasks = " " + tasks; c.count > 1 {
			tasks = "s" + tasks
		}
		lines = append(lines, fmt.Sprintf("%d x %s (task%s)", c.count, OneLine(c.text), tasks))
	}
	return lines
}

// OneLine makes users' text short, and harmless to a terminal.
func OneLine(text string) string {
	const longest = 200
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
