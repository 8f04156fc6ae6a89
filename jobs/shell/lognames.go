package shell

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// logNames holds the number of the task that has each --log file, by the hash of the file's name.
// It is nil, and accepts anything, if no two tasks can have the same.
type logNames map[uint64]int

func (j *Job) newLogNames() logNames {
	if j.Log == "" || strings.Contains(j.Log, "{#}") {
		return nil
	}
	return logNames{}
}

// claim takes the name of the next task's log. It must be given the whole list, in order.
func (names logNames) claim(name string) error {
	if names == nil {
		return nil
	}
	key, number := xxh3.HashString(filepath.Clean(name)), len(names)+1
	if other, taken := names[key]; taken {
		return fmt.Errorf("tasks %d and %d would overwrite each other's --log, %s; put {#} in the name", other, number, shown(name, Usage{}))
	}
	names[key] = number
	return nil
}

// claimStored claims the logs of the list in dir, from the cursor on.
func (j *Job) claimStored(names logNames, dir string, from cursor) error {
	if names == nil {
		return nil
	}
	for e, err := range j.stored(dir, &from, nil) {
		if err == nil {
			err = names.claim(e.Log)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
