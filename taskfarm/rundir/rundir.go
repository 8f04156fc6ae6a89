// Package rundir reads and writes run folders.
//
// A run is the work on one folder; a launch is one start or resume of it. The
// journal is the truth about the run: records are appended to it in
// checksummed, compressed frames by one [Writer]. Tasks' output shares one more
// file, because cluster file systems ration inodes. A [Folder] reads both from
// any process, during the run too, and needs nothing from the writer.
package rundir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

const (
	journalFile   = "journal"
	outputFile    = "task-output"
	tallyFile     = "tally.json"
	checkpointDir = "task-checkpoints"

	// TimingFile holds the last launch's account of where the time went.
	TimingFile = "timing.json"

	formatName    = "taskfarm journal "
	formatVersion = "1"
	journalHeader = formatName + formatVersion + "\n"
)

// A Folder is a run folder opened for reading.
type Folder struct {
	dir     string
	journal *os.File
	output  *os.File // nil if the folder has lost it
}

// Open opens the run in dir.
func Open(dir string) (*Folder, error) {
	journal, err := os.Open(filepath.Join(dir, journalFile))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, noRun(dir)
	} else if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, journal: journal}
	if _, err := f.begun(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	if f.output, err = os.Open(filepath.Join(dir, outputFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

type noRun string

func (dir noRun) Error() string { return string(dir) + " is not a run folder: it has no journal" }
func (noRun) Unwrap() error     { return fs.ErrNotExist }

// begun checks the journal's header, and reports whether it has a whole one.
func (f *Folder) begun() (bool, error) {
	header := make([]byte, len(journalHeader))
	n, err := f.journal.ReadAt(header, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	header = bytes.TrimRight(header[:n], "\x00")
	switch {
	case bytes.HasPrefix([]byte(journalHeader), header):
		return len(header) == len(journalHeader), nil
	case bytes.HasPrefix(header, []byte(formatName)):
		return false, fmt.Errorf("%s was written by a newer taskfarm: this one reads journal format %s", f.dir, formatVersion)
	}
	return false, fmt.Errorf("%s is not a taskfarm journal", f.journal.Name())
}

// Close releases the folder's files.
func (f *Folder) Close() error {
	if f.output == nil {
		return f.journal.Close()
	}
	return errors.Join(f.output.Close(), f.journal.Close())
}

// Live reports whether a process is writing to the folder now.
func (f *Folder) Live() bool {
	fd := int(f.journal.Fd())
	err := syscall.Flock(fd, syscall.LOCK_SH|syscall.LOCK_NB)
	_ = syscall.Flock(fd, syscall.LOCK_UN) // closing would release it too
	return errors.Is(err, syscall.EWOULDBLOCK)
}

// Records yields the journal's records in order. A record and its Value are
// overwritten by the next: copy what you keep.
func (f *Folder) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if _, err := f.scan(func(_ location, r Record) bool { return yield(r, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// A location is a frame's offset in the journal and a record's in that frame.
// Frames close at frameSize, so a record never starts beyond it.
type location uint64

const (
	frameBits = 15
	frameSize = 1 << frameBits
)

func (l location) frame() int64 { return int64(l >> frameBits) }
func (l location) within() int  { return int(l % frameSize) }

// scan visits records until visit returns false, and returns the journal's sound length.
func (f *Folder) scan(visit func(location, Record) bool) (int64, error) {
	var failure error
	d := decoder{output: f.output}
	end, err := scanFrames(f.journal, int64(len(journalHeader)), func(offset int64, payload []byte) bool {
		for r := (wire.Reader{Data: payload}); r.More(); {
			at := location(offset<<frameBits) + location(len(payload)-len(r.Data))
			record, err := d.next(&r)
			if err != nil {
				failure = fmt.Errorf("%s, byte %d: %w", f.journal.Name(), offset, err)
			}
			if err != nil || !visit(at, record) {
				return false
			}
		}
		return true
	})
	return end, errors.Join(err, failure)
}
