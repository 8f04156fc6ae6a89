package rundir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A checkpoint is one frame in a file of its own. In the journal, states that
// are saved again and again would pile up.
func (w *Writer) checkpointPath(id ID) string {
	return filepath.Join(w.folder.dir, checkpointDir, id.String())
}

// SaveCheckpoint durably replaces a task's state. Unlike the Writer's other
// methods, the three for checkpoints may be called from any goroutine.
func (w *Writer) SaveCheckpoint(id ID, state []byte) error {
	w.saving[id[0]].Lock()
	defer w.saving[id[0]].Unlock()
	path := w.checkpointPath(id)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return replaceFile(path, func(file *os.File) error {
		frames := frameWriter{file: file}
		frames.append(state)
		return errors.Join(frames.flush(), frames.sync())
	})
}

// LoadCheckpoint returns a task's last state, or nil if it has no sound one.
func (w *Writer) LoadCheckpoint(id ID) ([]byte, error) {
	file, err := os.Open(w.checkpointPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	state, err := readFrame(file, 0, new([2][]byte))
	if errors.Is(err, errDamaged) {
		return nil, nil
	}
	return state, err
}

// DropCheckpoint frees the space of a finished task's state.
func (w *Writer) DropCheckpoint(id ID) {
	_ = os.Remove(w.checkpointPath(id)) // one left behind does no harm
}
