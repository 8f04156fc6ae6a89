package rundir

import (
	"encoding/json"
	"errors"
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
