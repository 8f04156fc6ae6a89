package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/taskfarm-hpc/farm/comm"
	"github.com/taskfarm-hpc/farm/slurm"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// prepare fixes the run folder and finds now what would otherwise fail after the queue.
func (f *submitFlags) prepare(cmd *cobra.Command, command []string) (s slurm.Submission, err error) {
	if len(command) > 1 && filepath.Base(command[0]) == "taskfarm" {
		command = command[1:]
	}
	for _, word := range command {
		if strings.Contains(word, "/dev/fd/") && !strings.Contains(word, " ") {
			return s, fmt.Errorf("%s, from <(...), will be gone when the job starts: save it in a file", word)
		}
	}
	ours := slices.Contains([]string{"run", "sample", "bench"}, command[0])
	var hasOut bool
	if ours {
		hasOut, err = f.adoptFlags(cmd.Root(), command)
	} else if _, err = exec.LookPath(command[0]); err != nil {
		err = fmt.Errorf("%s is neither run, sample nor a program: %w", command[0], errors.Unwrap(err))
	}
	if err != nil {
		return s, err
	}
	if err := f.fixFolder(); err != nil {
		return s, err
	}
	if s.Work, err = f.resolve(command); err != nil || !ours {
		return s, err
	}
	self, err := os.Executable()
	if err != nil {
		return s, err
	}
	with := func(flags ...string) []string {
		if !hasOut {
			flags = append(flags, "--out", s.Dir)
		}
		return slices.Concat([]string{self, command[0]}, flags, command[1:])
	}
	s.Command = with("--resume")
	s.Input, err = checkCommand(with("--check", fmt.Sprint("--resume=", f.resume)))
	return s, err
}

// adoptFlags takes up the flags that may be given to submit or to the command alike.
func (f *submitFlags) adoptFlags(root *cobra.Command, command []string) (hasOut bool, err error) {
	inner, args, err := root.Find(command)
	if err != nil {
		return false, err
	}
	if err := inner.ParseFlags(args); err != nil {
		return false, fmt.Errorf("%s: %w", command[0], err)
	}
	out, _ := inner.Flags().GetString("out")
	if out != "" && f.Dir != "" && out != f.Dir {
		return false, fmt.Errorf("--out is given twice, as %s and %s", f.Dir, out)
	}
	stopBefore, _ := inner.Flags().GetDuration("stop-before")
	f.Dir, f.StopBefore = cmp.Or(out, f.Dir), cmp.Or(stopBefore, f.StopBefore)
	f.resume = f.resume || inner.Flags().Changed("resume") || inner.Flags().Changed("resume-failed")
	return out != "", nil
}

// fixFolder applies the rules of --out and --resume now, since the script always resumes.
func (f *submitFlags) fixFolder() error {
	if f.Dir == "" && f.resume {
		return errors.New("--resume needs --out, to say which run")
	}
	f.Dir = cmp.Or(f.Dir, newFolderName())
	folder, err := rundir.Open(f.Dir)
	if err != nil {
		return nil // no run is there
	}
	defer folder.Close()
	switch {
	case folder.Live():
		return fmt.Errorf("%s holds a run that is still going", f.Dir)
	case !f.resume:
		return fmt.Errorf("%s already holds a run: add --resume to continue it, or choose another --out", f.Dir)
	}
	return nil
}

// checkCommand runs a command's check. If the command reads standard input, that is
// returned, to be kept for the job. Whether it does shows in a first try on a blank line.
func checkCommand(words []string) (input []byte, err error) {
	blank, err := os.CreateTemp("", "taskfarm-stdin-")
	if err != nil {
		return nil, err
	}
	defer blank.Close()
	os.Remove(blank.Name())
	if _, err := blank.WriteAt([]byte("\n"), 0); err != nil {
		return nil, err
	}
	err = runCheck(words, blank)
	if read, _ := blank.Seek(0, io.SeekCurrent); read == 0 && !slices.Contains(words, "/dev/stdin") {
		return nil, err
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, errors.New("this command reads standard input, which is a terminal: give it a file, or pipe something in")
	}
	if input, err = io.ReadAll(os.Stdin); err != nil {
		return nil, err
	}
	return input, runCheck(words, bytes.NewReader(input))
}

func runCheck(words []string, stdin io.Reader) error {
	check := exec.Command(words[0], words[1:]...)
	check.Stdin, check.Env = stdin, comm.ChildEnv(os.Environ())
	said, err := check.CombinedOutput()
	if err != nil && len(said) > 0 {
		return errors.New(strings.TrimPrefix(strings.TrimSpace(string(said)), filepath.Base(words[0])+": "))
	}
	return err
}
