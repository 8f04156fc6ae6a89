package keeper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/bash"
)

// longestArgument is Linux's MAX_ARG_STRLEN, less the final NUL.
const longestArgument = 128<<10 - 1

// prepare sets up what all tasks share. The environment is the one bash would pass on.
func (s *server) prepare() error {
	null, err := syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.null = uintptr(null)
	if s.bash, err = exec.LookPath("bash"); err != nil {
		s.bash = "/bin/bash"
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	own := []string{"PWD=" + dir}
	if os.Getenv("SHLVL") == "" {
		own = append(own, "SHLVL=0")
	}
	s.environ = overlay(os.Environ(), own)
	s.shell = bash.New(s.environ)
	s.renameResult()
	return nil
}

// renameResult gives later tasks a result file that no process now alive knows of.
func (s *server) renameResult() {
	s.results++
	s.result = fmt.Sprintf("%s/result-%d.json", s.scratch, s.results)
	s.environ = overlay(s.environ, []string{resultVariable + s.result})
}

// overlay returns base with the entries of top in place of any by the same names.
func overlay(base, top []string) []string {
	all := append(make([]string, 0, len(base)+len(top)), base...)
	for _, entry := range top {
		name := entry[:strings.IndexByte(entry, '=')+1]
		all = slices.DeleteFunc(all, func(e string) bool { return strings.HasPrefix(e, name) })
	}
	return append(all, top...)
}

// spawn starts the task's first process.
func (t *task) spawn() error {
	if t.CPUs != nil && !slices.Equal(t.CPUs, t.cpus) {
		if err := setAffinity(t.CPUs); err != nil {
			return fmt.Errorf("moving to cores %v: %w", t.CPUs, err)
		}
		t.cpus = t.CPUs
	}
	_ = syscall.Mkdir(t.scratch, 0o700) // in case a task has emptied $TMPDIR
	if t.Hosts != "" {
		if err := os.WriteFile(t.scratch+hostsFile, []byte(t.Hosts), 0o600); err != nil {
			return err
		}
	}
	files := []uintptr{t.null}
	for _, watch := range []int{watchStdout, watchStderr} {
		var ends [2]int
		if err := pipe(ends[:]); err != nil {
			return err
		}
		defer syscall.Close(ends[1])
		t.watched[watch].Fd = int32(ends[0])
		files = append(files, uintptr(ends[1]))
	}
	// If the program cannot be started, bash knows what to do or to say.
	if program, args, ok := t.shell.Direct(t.Command); ok && t.exec(program, args, files) == nil {
		return nil
	}
	script := bash.Awaited(t.Command)
	args := []string{t.bash, "--norc", "-c", script, "bash"} // called by a bare name, it would search PATH for itself
	if len(script) > longestArgument {
		args = []string{t.bash, "--norc", t.scratch + scriptFile}
		if err := os.WriteFile(args[2], []byte(script), 0o600); err != nil {
			return err
		}
	}
	return t.exec(t.bash, args, files)
}

// exec waits up to a minute for the system to have room: a shortage is not the task's failure.
func (t *task) exec(program string, args []string, files []uintptr) (err error) {
	exitWatch := -1
	attributes := &syscall.ProcAttr{Env: overlay(t.environ, append(t.Env, "_="+program)), Files: files, Sys: taskAttributes(&exitWatch)}
	for range 600 {
		t.pid, err = syscall.ForkExec(program, args, attributes)
		if !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.ENFILE) && !errors.Is(err, syscall.ENOMEM) {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w", program, err)
	}
	t.watched[watchExit].Fd = int32(exitWatch)
	return nil
}
