package list

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

const (
	cancelledFile = Folder + "/cancelled"
	acceptingFile = Folder + "/accepting"
)

// Cancel records that tasks are not to run, for the live launch and for later ones.
func Cancel(dir string, ids []rundir.ID) error {
	file, err := os.OpenFile(filepath.Join(dir, cancelledFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // not every file system has locks, and few users cancel twice at once
	out := bufio.NewWriter(file)
	_ = out.WriteByte('\n') // ends a line that a killed writer left
	for _, id := range ids {
		_, _ = out.WriteString(id.String() + "\n") // Flush reports it
	}
	return errors.Join(out.Flush(), file.Sync())
}

// Uncancel forgets every cancellation.
func Uncancel(dir string) error { return os.RemoveAll(filepath.Join(dir, cancelledFile)) }

// Cancellations reads a folder's cancellations as they arrive.
type Cancellations struct {
	Dir  string
	read int64
}

// New returns those that earlier calls have not.
func (c *Cancellations) New() (ids []rundir.ID, err error) {
	file, err := os.Open(filepath.Join(c.Dir, cancelledFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(c.read, io.SeekStart); err != nil {
		return nil, err
	}
	for in := bufio.NewReader(file); ; {
		line, err := in.ReadString('\n')
		if err == io.EOF {
			return ids, nil // a half-written line is read next time
		} else if err != nil {
			return ids, err
		}
		c.read += int64(len(line))
		var id rundir.ID
		if id.UnmarshalText([]byte(strings.TrimSpace(line))) == nil {
			ids = append(ids, id)
		}
	}
}

// Accept says whether the live launch will still look for added parts. A launch that withdraws the
// promise looks once more, so whoever adds a part and then sees [Accepting] knows that it will run.
func Accept(dir string, accept bool) error {
	if accept {
		return os.WriteFile(filepath.Join(dir, acceptingFile), nil, 0o666)
	}
	return os.RemoveAll(filepath.Join(dir, acceptingFile))
}

// Accepting reports what was last said with [Accept].
func Accepting(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, acceptingFile))
	return err == nil
}
