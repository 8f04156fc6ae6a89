package dispatch

import (
	"fmt"

	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// DependsOn records a digest, and refuses one that an earlier launch did not have.
func (d *Dispatcher) DependsOn(name, digest string) (err error) {
	d.wait(func() { err = d.dependsOn(name, digest) })
	return err
}

func (d *Dispatcher) dependsOn(name, digest string) error {
	if d.Folder == nil {
		return nil
	}
	recorded, known := d.dependencies[name]
	if !known {
		recorded, known = d.Folder.History.Dependencies[name]
	}
	if known && recorded != digest && !d.AcceptChanges {
		return &Changed{Name: name}
	}
	if !known || recorded != digest {
		d.note(&rundir.Dependency{Name: name, Digest: digest})
	}
	d.dependencies[name] = digest
	return nil
}

// Changed refuses a resume whose results would not match the recorded ones.
type Changed struct{ Name string }

func (c *Changed) Error() string {
	return fmt.Sprintf("cannot resume: %s has changed since the recorded results were made; restore it, or use a new folder", c.Name)
}

func (d *Dispatcher) checkVersion(s *Submission) error {
	if !d.journals(s) {
		return nil
	}
	version, err := s.Version()
	if err != nil {
		return err
	}
	return d.dependsOn("function "+s.Terms.Function, version)
}
