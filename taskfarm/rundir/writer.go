package rundir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/wire"
)

const syncEvery = 500 * time.Millisecond

// A Writer appends to a run folder. A flushed record survives the death of the
// process at once, and that of the machine within a second.
type Writer struct {
	History *History

	folder          *Folder
	journal, output frameWriter
	records         wire.Writer // the frame being filled
	fresh, madeDir  bool

	saving  [256]sync.Mutex // by an ID's first byte: two saves of one task share a draft
	syncErr atomic.Pointer[error]
	closing chan struct{}
	closed  chan struct{}
}

// Create starts a run in dir or, if resume is set, continues the one there. It
// holds a lock that the system releases when the process dies.
//
// A folder with no journal is refused if it holds a file that the run would
// overwrite: one of this package's, or one of those that the caller will write.
func Create(dir string, resume bool, callersFiles ...string) (*Writer, error) {
	w := &Writer{folder: &Folder{dir: dir}, closing: make(chan struct{}), closed: make(chan struct{})}
	w.madeDir = absent(dir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the run folder: %w", err)
	}
	if err := refuseToOverwrite(dir, callersFiles); err != nil {
		return nil, err
	}
	var err error
	if w.folder.journal, err = os.OpenFile(filepath.Join(dir, journalFile), os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return nil, err
	}
	if err := w.open(resume); err != nil {
		return nil, errors.Join(err, w.folder.Close())
	}
	go w.keepSynced()
	return w, nil
}

func refuseToOverwrite(dir string, callersFiles []string) error {
	if _, err := os.Lstat(filepath.Join(dir, journalFile)); err == nil {
		return nil
	}
	for _, name := range append([]string{TimingFile, tallyFile, outputFile, checkpointDir}, callersFiles...) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s has no journal, and a run would overwrite its %s: choose another folder", dir, name)
		}
	}
	return nil
}

func (w *Writer) open(resume bool) error {
	f := w.folder
	if err := lock(f.journal); err != nil {
		return fmt.Errorf("%s is in use by a run that is still going", f.dir)
	}
	begun, err := f.begun()
	if err != nil {
		return err
	}
	if begun && !resume {
		return fmt.Errorf("%s already holds a run: continue it with --resume, or choose another folder", f.dir)
	}
	w.fresh = !begun
	if w.fresh {
		if _, err := f.journal.WriteAt([]byte(journalHeader), 0); err != nil {
			return err
		}
	}
	if f.output, err = os.OpenFile(filepath.Join(f.dir, outputFile), os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return err
	}
	info, err := f.output.Stat()
	if err != nil {
		return err
	}
	w.output.file, w.output.written, w.journal.file = f.output, info.Size(), f.journal
	if w.History, w.journal.written, err = readHistory(f, info.Size()); err != nil {
		return err
	}
	return f.journal.Truncate(w.journal.written)
}

// lock fails only if another writer has the file. It waits a moment, because a
// reader holds the lock while it looks, and a killed writer while it dies. A
// file system without locks must not stop the run.
func lock(file *os.File) (err error) {
	for range 100 {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

// Append adds a record. A failure to write it is reported by Flush.
func (w *Writer) Append(r Record) {
	encodeRecord(&w.records, r)
	if len(w.records) >= frameSize {
		w.closeFrame()
	}
}

func (w *Writer) closeFrame() {
	if w.journal.err == nil {
		w.journal.err = w.output.flush() // a record must not precede its output
	}
	w.journal.append(w.records)
	if w.records = w.records[:0]; cap(w.records) > 64*frameSize {
		w.records = nil
	}
}

// AppendText adds a piece of a task's output to t.
func (w *Writer) AppendText(t *Text, piece []byte) {
	t.file = w.output.file
	t.frames = append(t.frames, w.output.append(piece))
	t.length += int64(len(piece))
}

// Flush hands everything appended to the operating system. After one failure
// every call fails, and the folder holds what was flushed before.
func (w *Writer) Flush() error {
	if len(w.records) > 0 {
		w.closeFrame()
	}
	if err := w.output.flush(); err != nil {
		return err
	}
	if err := w.syncErr.Load(); err != nil {
		return *err
	}
	return w.journal.flush()
}

// keepSynced runs beside the writer, which a slow disk must not hold up.
func (w *Writer) keepSynced() {
	defer close(w.closed)
	ticker := time.NewTicker(syncEvery)
	defer ticker.Stop()
	for open := true; open; {
		select {
		case <-ticker.C:
		case _, open = <-w.closing:
		}
		if err := errors.Join(w.output.sync(), w.journal.sync()); err != nil {
			w.syncErr.Store(&err)
		}
	}
}

// Close flushes, syncs and unlocks the folder.
func (w *Writer) Close() error {
	_ = w.Flush() // a failure is kept for the second call, which also sees the last sync's
	close(w.closing)
	<-w.closed
	return errors.Join(w.Flush(), w.folder.Close())
}

// Discard closes the folder of a launch that did nothing. If that launch began
// the run, it removes what it made, so that the same command can be tried again.
func (w *Writer) Discard() error {
	if !w.fresh {
		return w.Close()
	}
	removeRun(w.folder.dir)
	err := w.Close()
	if w.madeDir {
		_ = os.Remove(w.folder.dir) // fails, rightly, if anything else is there
	}
	return err
}
