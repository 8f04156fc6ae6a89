package shell

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/source"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/template"
)

// An input is a task as it travels to its rank.
type input struct {
	Number     int
	Command    string
	ArrayIndex string
	ArrayEnv   []string
	Tag, Log   string
}

// Identity leaves out where the task stands and how it is shown. Run folders depend on it.
func (in input) Identity() string {
	if in.ArrayIndex == "" {
		return in.Command
	}
	return in.Command + "\x00[" + in.ArrayIndex + "]"
}

// A recipe turns the rows of one part of a list into inputs.
type recipe struct {
	list.Header
	command, tag, log *template.Template // each may be nil
	atOnce            int                // the limit of its array, if any
	arrayEnv          []string
}

func (j *Job) recipe(h list.Header) (*recipe, error) {
	r, inputs := &recipe{Header: h}, template.Inputs{Names: h.Inputs, Table: h.Table}
	var err error
	if h.Command != "" {
		if r.command, err = template.Command(h.Command, inputs); err != nil {
			return nil, err
		}
	}
	if tag := j.TagString; j.Tag || tag != "" {
		if tag == "" {
			tag = "{}"
		}
		if r.tag, err = template.Text(strings.ReplaceAll(tag, `\t`, "\t")+"\t", inputs); err != nil {
			return nil, fmt.Errorf("--tagstring: %w", err)
		}
	}
	if j.Log != "" {
		if r.log, err = template.Text(j.Log, inputs); err != nil {
			return nil, fmt.Errorf("--log: %w", err)
		}
	}
	if h.Array != "" {
		array, err := source.ParseArray(h.Array)
		if err != nil {
			return nil, err
		}
		r.atOnce, r.arrayEnv = array.Limit, array.Environ()
	}
	return r, nil
}

func (r *recipe) input(number int, values []string) (in input, err error) {
	in = input{Number: number, ArrayEnv: r.arrayEnv}
	if r.Array != "" {
		in.ArrayIndex = values[len(values)-1]
	}
	// Plain text takes any value, so only a command can fail.
	if r.tag != nil {
		in.Tag, _ = r.tag.Fill(number, values)
	}
	if r.log != nil {
		in.Log, _ = r.log.Fill(number, values)
	}
	if r.command == nil {
		in.Command = strings.Join(values, " ")
	} else {
		in.Command, err = r.command.Fill(number, values)
	}
	return in, err
}

// An entry is a task of a list. Its values last until the next entry is read.
type entry struct {
	input
	recipe *recipe
	values []string
}

// eachRow calls visit with each row of a list that is not yet stored. Errors name the row.
func eachRow(s source.Source, visit func(number int, values []string) error) error {
	number := 0
	for row, err := range s.Rows {
		switch number++; {
		case err != nil:
			return err
		case number > source.MaxTasks:
			return source.ErrTooMany
		case slices.ContainsFunc(row.Values, func(v string) bool { return strings.IndexByte(v, 0) >= 0 }):
			return row.Explain(source.ErrNUL)
		}
		if err := visit(number, row.Values); err != nil {
			return row.Explain(err)
		}
	}
	return nil
}

// A cursor is a place between two parts of a stored list.
type cursor struct{ part, tasks int }

// stored yields the wanted tasks of the list in dir from the cursor on, and moves the cursor.
// A nil wanted wants all.
func (j *Job) stored(dir string, at *cursor, wanted func(number int) bool) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for part, err := range list.Parts(dir, at.part) {
			var r *recipe
			if err == nil {
				r, err = j.recipe(part.Header)
			}
			if err != nil {
				yield(entry{}, err)
				return
			}
			for i, values := range part.Rows(func(i int) bool { return wanted == nil || wanted(at.tasks+i+1) }, &err) {
				in, err := r.input(at.tasks+i+1, values)
				if !yield(entry{in, r, values}, err) || err != nil {
					return
				}
			}
			if err != nil {
				yield(entry{}, err)
				return
			}
			at.part, at.tasks = at.part+1, at.tasks+part.Count
		}
	}
}

// shown completes a task's command or tag for people to read.
func shown(text string, u Usage) string {
	if u.Slot == 0 {
		return template.Late{}.Fill(text)
	}
	return template.Late{Slot: strconv.Itoa(u.Slot)}.Fill(text)
}
