package shell

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/taskfarm-hpc/farm/jobs/shell/internal/list"
)

const settingsFile = list.Folder + "/settings.json"

// settings is what other processes need to know of the last launch.
type settings struct {
	Directory   string   `json:"directory"`
	Flags       []string `json:"flags"`
	Trial       int      `json:"trial"`
	Log         string   `json:"log,omitempty"`
	TagString   string   `json:"tagstring,omitempty"`
	RetryFailed bool     `json:"resume_failed,omitempty"`
}

// readSettings gives the zero value if the file is lost: a run needs none of it.
func readSettings(dir string) (s settings) {
	if text, err := os.ReadFile(filepath.Join(dir, settingsFile)); err == nil {
		_ = json.Unmarshal(text, &s)
	}
	return s
}

func (l *launch) writeSettings() error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	text, err := json.Marshal(settings{
		Directory: here, Flags: l.job.Flags, Trial: l.job.Trial,
		Log: l.job.Log, TagString: l.job.TagString, RetryFailed: l.cfg.RetryFailed,
	})
	return cmp.Or(err, os.WriteFile(filepath.Join(l.farm.Dir(), settingsFile), append(text, '\n'), 0o666))
}

// checkDirectory refuses to run stored commands where their relative paths would mean other files.
func (l *launch) checkDirectory() error {
	before := readSettings(l.farm.Dir()).Directory
	there, errThere := os.Stat(before)
	here, errHere := os.Stat(".")
	if before == "" || l.cfg.AcceptChanges || errThere == nil && errHere == nil && os.SameFile(there, here) {
		return nil
	}
	return fmt.Errorf("the commands in %s ran in %s; resume from there, or give --accept-changes to run the rest here", l.farm.Dir(), before)
}
