package rundir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ReadTiming decodes the [TimingFile] of the run in dir into v. A launch that is
// still going, or was killed, has none.
func ReadTiming(dir string, v any) error { return readJSON(filepath.Join(dir, TimingFile), v) }

// SaveTiming writes the [TimingFile].
func (w *Writer) SaveTiming(v any) error { return w.saveJSON(TimingFile, v) }

// DropTiming removes the last launch's [TimingFile], which would pass for this
// one's if it were killed.
func (w *Writer) DropTiming() {
	_ = os.Remove(filepath.Join(w.folder.dir, TimingFile)) // there may be none
}

// Undoer is called before a launch. It returns a function that removes the run's
// files, and the folder if it is new, unless an earlier launch began the run.
func Undoer(dir string) (undo func()) {
	newFolder, newRun := absent(dir), absent(filepath.Join(dir, journalFile))
	return func() {
		if newRun {
			removeRun(dir)
		}
		if newFolder {
			_ = os.Remove(dir) // fails, rightly, if anything else is there
		}
	}
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func removeRun(dir string) {
	for _, name := range []string{TimingFile, tallyFile, outputFile, journalFile} {
		_ = os.Remove(filepath.Join(dir, name)) // it may never have been written
	}
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

func (w *Writer) saveJSON(name string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(w.folder.dir, name), func(file *os.File) error {
		_, err := file.Write(append(data, '\n'))
		return err
	})
}

// replaceFile lets readers see the old file or the new, and never a part.
func replaceFile(path string, write func(*os.File) error) error {
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}
