package keeper

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/bash"
)

// processName leaves out "taskfarm", so that `pkill -9 taskfarm` spares the keepers to clean up.
const processName = "task-keeper"

const resultVariable = "TASKFARM_RESULT="

const hostsFile, scriptFile = "/hosts", "/command"

// Any program that imports this package can be its own keeper. During init the goroutine is
// locked to the main thread, whose affinity tasks inherit and whose death they are told of.
func init() {
	if len(os.Args) == 3 && os.Args[0] == processName {
		restoreTimers(os.Args[2])
		if err := serve(os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, processName+":", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func scratchName(temp string) string { return filepath.Join(temp, "farm-"+rand.Text()[:12]) }

// A server is the keeper process's own state.
type server struct {
	scratch string
	result  string // the value of $TASKFARM_RESULT
	results int    // how many names that has had
	environ []string
	shell   *bash.Shell
	bash    string
	null    uintptr
	cpus    []int
	signals chan os.Signal
	tree    tree
	ownPeak uint64 // bytes, when last looked up
	buffer  []byte
	unsent  []byte // frames: a short task's output and report wake the owner once
}

const owner descriptor = 0

func serve(scratch string) error {
	runtime.GOMAXPROCS(2) // with none to spare, the runtime checks on every system call each 20 µs
	s := &server{scratch: scratch, signals: make(chan os.Signal, 1), buffer: make([]byte, chunk)}
	// SLURM ends a job by sending all its processes SIGCONT, and then SIGTERM, children first. The keeper
	// must be the last to go, and its warning keeps a task that was cut short from passing for a success.
	for _, sig := range []os.Signal{syscall.SIGCONT, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(sig) {
			signal.Notify(s.signals, sig)
		}
	}
	if err := errors.Join(becomeReaper(), os.Mkdir(scratch, 0o700), s.prepare()); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	defer s.killEverything()
	for {
		kind, body, err := readFrame(owner, s.buffer)
		if err != nil {
			return nil // the owner has closed, or died
		}
		if kind != runFrame {
			continue // a cancel that came too late
		}
		var r Request
		if err := decoding.Unmarshal(body, &r); err != nil {
			return err
		}
		report, err := encoding.Marshal(s.run(r))
		if err != nil {
			return err
		}
		s.send(reportFrame, report)
		s.flush()
	}
}

// signalled reports whether a signal has come since the last call.
func (s *server) signalled() bool {
	// Signals reach channels through a goroutine that may not have run yet. Stop waits for it.
	barrier := make(chan os.Signal, 1)
	signal.Notify(barrier, syscall.SIGCONT)
	signal.Stop(barrier)
	select {
	case <-s.signals:
		return true
	default:
		return false
	}
}

func (s *server) send(kind byte, body []byte) { s.unsent = appendFrame(s.unsent, kind, body) }

func (s *server) flush() {
	owner.write(s.unsent)
	s.unsent = s.unsent[:0]
}

// takeResult returns and removes what the task wrote to $TASKFARM_RESULT.
func (s *server) takeResult() []byte {
	f, err := os.OpenFile(s.result, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer os.RemoveAll(f.Name())
	defer f.Close()
	result, _ := io.ReadAll(io.LimitReader(f, MaxResult+1)) // a partial result is not JSON, and is refused as such
	return result
}

// A descriptor is read and written without Go's poller: the keeper does one thing at a time.
type descriptor int

func (d descriptor) Read(b []byte) (int, error) {
	for {
		n, err := syscall.Read(int(d), b)
		switch {
		case err == syscall.EINTR:
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

// write drops b if the reader is gone, which the next read will show.
func (d descriptor) write(b []byte) {
	for len(b) > 0 {
		n, err := syscall.Write(int(d), b)
		if err != nil && err != syscall.EINTR {
			return
		}
		b = b[max(n, 0):]
	}
}
