package slurm

import (
	"fmt"
	"slices"
	"strings"
)

// Option is one option for sbatch. Name has its dashes, and Value may be empty.
type Option struct{ Name, Value string }

// Options are in the order given. As for sbatch, the last of a name counts.
type Options []Option

// longNames covers the short options that this package has to recognise.
var longNames = map[string]string{
	"-N": "--nodes", "-n": "--ntasks", "-c": "--cpus-per-task", "-t": "--time", "-p": "--partition",
	"-J": "--job-name", "-G": "--gpus", "-a": "--array", "-s": "--oversubscribe", "-M": "--clusters",
	"-W": "--wait", "-h": "--help",
}

// ParseOptions reads --name=value, --name value, -Xvalue and -X value. It needs no
// list of sbatch's options, since a word with no dash can only be a value.
func ParseOptions(words []string) (Options, error) {
	var options Options
	for _, word := range words {
		var o Option
		switch last := len(options) - 1; {
		case strings.ContainsAny(word, "\n\r"):
			return nil, fmt.Errorf("%q: a batch script cannot hold an option with a line break", word)
		case strings.HasPrefix(word, "--"):
			o.Name, o.Value, _ = strings.Cut(word, "=")
		case strings.HasPrefix(word, "-") && len(word) > 1:
			o.Name, o.Value = word[:2], word[2:]
		case last >= 0 && options[last].Value == "" && word != "":
			options[last].Value = word
			continue
		default:
			return nil, fmt.Errorf("%q is not an option: the command to run goes after --", word)
		}
		if long, known := longNames[o.Name]; known {
			o.Name = long
		}
		options = append(options, o)
	}
	return options, nil
}

// value is that of the last option with the name.
func (options Options) value(name string) (value string) {
	for _, o := range options {
		if o.Name == name {
			value = o.Value
		}
	}
	return value
}

// has reports whether any of the names is there.
func (options Options) has(names ...string) bool {
	return slices.ContainsFunc(options, func(o Option) bool { return slices.Contains(names, o.Name) })
}

// word is the option as one argument.
func (o Option) word() string {
	if o.Value != "" && strings.HasPrefix(o.Name, "--") {
		return o.Name + "=" + o.Value
	}
	return o.Name + o.Value
}

// directive is the option as a line of a script. sbatch reads these itself, with
// quotes and backslashes but no expansion; to the shell they are comments.
func (o Option) directive() string {
	if strings.ContainsAny(o.Value, " \t\v\f\"'\\#") {
		o.Value = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(o.Value) + `"`
	}
	return "#SBATCH " + o.word()
}
