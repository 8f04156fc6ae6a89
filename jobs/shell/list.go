package shell

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/source"
	"github.com/taskfarm-hpc/farm/jobs/shell/internal/template"
)

// A List says what to run. The zero List stands for the one stored in the run folder.
type List struct {
	File    string   // of commands, one a line; "-" is standard input
	Words   []string // a command, then GNU parallel's sources, such as ::: a b
	Literal bool     // each word of the command is one argument, not bash
	Array   string   // in SLURM's syntax
	Table   string   // a file with one row for each task
}

// IsSeparator reports whether word, such as ":::", starts a source.
func IsSeparator(word string) bool { return source.IsSeparator(word) }

// IsZero reports whether the list says nothing.
func (l List) IsZero() bool {
	return l.File == "" && len(l.Words) == 0 && l.Array == "" && l.Table == ""
}

func (l List) split() (command, sources []string) {
	if at := slices.IndexFunc(l.Words, source.IsSeparator); at >= 0 {
		return l.Words[:at], l.Words[at:]
	}
	return l.Words, nil
}

// open returns the list as it will be stored. If it has values and no command, it takes the one given.
func (l List) open(inherited list.Header) (list.Header, source.Source, error) {
	if l.File != "" {
		return list.Header{Inputs: []string{"command"}}, source.Commands(l.File), nil
	}
	sources, err := l.sources()
	if err != nil {
		return list.Header{}, source.Source{}, err
	}
	all := source.Product(sources)
	h := list.Header{Inputs: all.Names, Table: l.Table != "", Array: l.Array}
	command, words := l.split()
	switch {
	case len(command) > 0:
		h.Command, err = l.complete(command, h, len(words) > 0)
	case inherited.Command != "":
		h, err = inherit(h, inherited)
	case h.Table || h.Array != "":
		err = errors.New("--table and --array need a command, as in: taskfarm run --array 1-9 -- ./sim {}")
	}
	return h, all, err
}

func (l List) sources() (sources []source.Source, err error) {
	if l.Table != "" {
		s, err := source.Table(l.Table, os.Stderr)
		if err != nil {
			return nil, err
		}
		sources = append(sources, s)
	}
	_, words := l.split()
	given, err := source.Parse(words)
	if err != nil {
		return nil, err
	}
	if sources = append(sources, given...); l.Array != "" {
		array, err := source.ParseArray(l.Array)
		if err != nil {
			return nil, err
		}
		sources = append(sources, array.Source()) // last, where a recipe looks for it
	}
	if len(sources) == 0 {
		sources = append(sources, source.Lines("-"))
	}
	return sources, nil
}

// complete makes a template of the command's words.
func (l List) complete(words []string, h list.Header, hasValues bool) (string, error) {
	command := template.Join(words, l.Literal)
	inputs := template.Inputs{Names: h.Inputs, Table: h.Table}
	t, err := template.Command(command, inputs)
	switch {
	case err != nil:
		return "", err
	case h.Table && !t.UsesInputs():
		return "", fmt.Errorf("the command uses no column of %s; write one as {%s}", l.Table, h.Inputs[0])
	case h.Array != "" && !hasValues:
		return batchScriptRunner(words[0]) + command, nil
	case !t.HasFields():
		return withValues(command, inputs)
	}
	return command, nil
}

// withValues puts {} at the end of a command, unless values would be run there, as after `&`, or lost in a comment.
func withValues(command string, inputs template.Inputs) (string, error) {
	command = strings.TrimRight(command, "\n") + " {}"
	if t, err := template.Command(command, inputs); err != nil || !t.EndsInArgument() {
		return "", errors.New("the command has no {}, and cannot take an argument at its end; write {} where the value belongs")
	}
	return command, nil
}

// batchScriptRunner lets an array script be named as it is to sbatch, which needs neither ./ nor chmod +x.
func batchScriptRunner(name string) string {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > 4<<20 || info.Mode()&0o100 != 0 && filepath.Base(name) != name {
		return ""
	}
	text, _ := os.ReadFile(name) // if it cannot be read, the tasks say so
	first, _, _ := strings.Cut(string(text), "\n")
	if interpreter, ok := strings.CutPrefix(first, "#!"); ok {
		return template.Join(strings.Fields(interpreter), true) + " "
	}
	return ""
}

// inherit gives added values the command of the run that they join.
func inherit(h, from list.Header) (list.Header, error) {
	if len(h.Inputs) != len(from.Inputs) || h.Table && !slices.Equal(h.Inputs, from.Inputs) {
		return h, fmt.Errorf("the run's command takes the values %s, and these tasks have %s",
			strings.Join(from.Inputs, ", "), strings.Join(h.Inputs, ", "))
	}
	from.Array = cmp.Or(h.Array, from.Array)
	return from, nil
}

// words returns the list as it would be typed again, or nil if it is too long or cannot be read twice.
func (l List) words() (words []string) {
	for _, flag := range [][2]string{{"--array", l.Array}, {"--table", l.Table}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	if l.Literal {
		words = append(words, "--quote")
	}
	if _, sources := l.split(); l.File != "" {
		words = append(words, l.File)
	} else if len(words) > 0 && l.Array+l.Table != "" || len(sources) > 0 {
		words = append(append(words, "--"), l.Words...)
	} else {
		return nil
	}
	once := func(w string) bool { return w == "-" || strings.HasPrefix(w, "/dev/") }
	if slices.ContainsFunc(words, once) || len(strings.Join(words, " ")) > 300 {
		return nil
	}
	return words
}
