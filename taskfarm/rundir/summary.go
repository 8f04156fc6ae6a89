package rundir

import (
	"path/filepath"
	"time"
)

// A Tally counts the tasks that one launch was given.
type Tally struct {
	Time                    time.Time
	Total                   int // given or announced so far
	Done, Failed, Cancelled int
	Resumed                 int       // how many of those three ended in earlier launches
	Busy                    int       // groups at work
	Running                 []Running // oldest first; only some, if there are very many
}

// Count adds one ended task.
func (t *Tally) Count(o Outcome) {
	switch o {
	case Done:
		t.Done++
	case Cancelled:
		t.Cancelled++
	default:
		t.Failed++
	}
}

// Ended counts the tasks that have an outcome.
func (t *Tally) Ended() int { return t.Done + t.Failed + t.Cancelled }

// Running describes a task in progress.
type Running struct {
	ID           ID
	Function     string
	Index, Group int
	Since        time.Time
	Progress     float64 // from 0 to 1, if the task reports it
}

// The tally has a file of its own, since only the latest is of use. Offset ties
// it to the journal, whose later records bring it up to date.
type savedTally struct {
	Tally
	Offset int64
}

// A Summary is the state of a run's last launch.
type Summary struct {
	Launch   Launch
	Tally    Tally
	Stop     *Stop // nil if the launch is live or crashed
	Launches int
	Finished int // records, over all launches
}

// Summary reads the journal once and keeps nothing for each task.
func (f *Folder) Summary() (Summary, error) {
	var saved savedTally
	if readJSON(filepath.Join(f.dir, tallyFile), &saved) != nil {
		saved = savedTally{} // it is not synced, so a power cut may take it
	}
	s := Summary{Tally: saved.Tally}
	_, err := f.scan(func(at location, record Record) bool {
		newer := at.frame() >= saved.Offset
		switch r := record.(type) {
		case *Launch:
			s.Launch, s.Stop = *r, nil
			s.Launches++
			if newer {
				// Until this launch counts for itself, the last one's figures stand.
				s.Tally.Resumed = s.Tally.Ended()
			}
		case *Stop:
			s.Stop = r
		case *Finish:
			s.Finished++
			if newer {
				s.Tally.Count(r.Outcome)
			}
		}
		return true
	})
	s.Tally.Total = max(s.Tally.Total, s.Tally.Ended())
	if !f.Live() {
		s.Tally.Busy, s.Tally.Running = 0, nil
	}
	return s, err
}

// SaveTally publishes a tally that counts every record appended so far.
func (w *Writer) SaveTally(t Tally) error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.saveJSON(tallyFile, savedTally{t, w.journal.written})
}
