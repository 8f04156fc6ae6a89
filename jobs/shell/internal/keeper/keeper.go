// Package keeper runs commands so that no process outlives its task.
//
// A keeper is a copy of this executable that starts one task at a time and adopts its orphans.
// Everything below it is that task's tree, whatever process groups the task makes, and when its
// owner dies, even by SIGKILL, it kills the tree. The price is two messages a task.
//
// A task is over when no process is left in the keeper's session. One that has left the session
// is a daemon: it is not waited for, and lives until the keeper ends.
package keeper

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// A Request is one command to run.
type Request struct {
	_       struct{} `cbor:",toarray"`
	Command string   // bash
	Env     []string // added to the keeper's environment
	CPUs    []int    // nil keeps the previous task's
	Memory  uint64   // bytes for the whole tree; 0 for no limit
	Hosts   string   // if set, the text of the file named by [Keeper.Hostfile]
}

// An Ending says what ended a task.
type Ending int

const (
	Exited      Ending = iota // by itself, or by a signal that was not ours
	OutOfMemory               // it passed Request.Memory
	Cancelled                 // its context ended
)

// A Report tells how a task went.
type Report struct {
	_          struct{} `cbor:",toarray"`
	Ending     Ending
	Exit       int
	Signal     syscall.Signal
	CPU        time.Duration // user and system, over the whole tree
	PeakMemory uint64        // 0 if it was too brief for a sample and smaller than the keeper
	Result     []byte        // what it wrote to $TASKFARM_RESULT, cut after MaxResult+1 bytes
	Signalled  bool          // the keeper got a signal, so the whole job is probably ending
	Problem    string        // why the command could not be started
}

// MaxResult is the size limit of a task's result file.
const MaxResult = 16 << 20

// A Keeper is the owner's end of a keeper process. It runs one task at a time.
type Keeper struct {
	pid     int
	scratch string
	socket  *os.File
	in      *bufio.Reader
	buffer  []byte
}

// Start starts a keeper whose tasks get the given environment. It keeps its few files in a new
// folder inside temp, and removes that when it ends.
func Start(environ []string, temp string) (*Keeper, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer syscall.Close(theirs)
	k := &Keeper{scratch: scratchName(temp)}
	withLateTimers(func(slack string) {
		k.pid, err = syscall.ForkExec(self, []string{processName, k.scratch, slack}, &syscall.ProcAttr{
			Env:   environ,
			Files: []uintptr{uintptr(theirs), 2, 2},
			Sys:   keeperAttributes(), // out of reach of Ctrl-C and of a launcher's killpg
		})
	})
	if err != nil {
		syscall.Close(ours)
		return nil, err
	}
	// The socket blocks. That takes a thread, and wakes fewer than Go's poller would.
	k.socket = os.NewFile(uintptr(ours), processName)
	k.in = bufio.NewReaderSize(k.socket, chunk+headerSize)
	return k, nil
}

func socketPair() (ours, theirs int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, 0, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return fds[0], fds[1], nil
}

// Hostfile is where tasks find [Request.Hosts].
func (k *Keeper) Hostfile() string { return k.scratch + hostsFile }

// Run runs a task to its end, and kills it if ctx ends first. After an error the keeper can only be closed.
func (k *Keeper) Run(ctx context.Context, r Request, stdout, stderr io.Writer) (Report, error) {
	request, err := encoding.Marshal(r)
	if err != nil {
		return Report{}, err
	}
	if _, err := k.socket.Write(appendFrame(nil, runFrame, request)); err != nil {
		return Report{}, lost(err)
	}
	sent := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_, _ = k.socket.Write(appendFrame(nil, cancelFrame, nil)) // if the keeper is gone, the read below says so
		close(sent)
	})
	defer func() {
		if !stop() {
			<-sent // or it could reach the next task
		}
	}()
	return k.receive(stdout, stderr)
}

func (k *Keeper) receive(stdout, stderr io.Writer) (report Report, err error) {
	for err == nil {
		var kind byte
		if kind, k.buffer, err = readFrame(k.in, k.buffer); err != nil {
			return report, lost(err)
		}
		switch kind {
		case stdoutFrame:
			_, err = stdout.Write(k.buffer)
		case stderrFrame:
			_, err = stderr.Write(k.buffer)
		default:
			return report, decoding.Unmarshal(k.buffer, &report)
		}
	}
	return report, err
}

func lost(err error) error {
	return fmt.Errorf("the process that watches the task was killed (%w)", err)
}

// Close ends the keeper and every process below it.
func (k *Keeper) Close() {
	k.socket.Close()
	var status syscall.WaitStatus
	for {
		if _, err := syscall.Wait4(k.pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	if status.Signaled() {
		for _, pid := range allProcesses() {
			if k.abandoned(pid) {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
			}
		}
		os.RemoveAll(k.scratch)
	}
}

// Commands and file names are bytes, not always UTF-8.
var (
	encoding, _ = cbor.EncOptions{String: cbor.StringToByteString}.EncMode()
	decoding, _ = cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed}.DecMode()
)
