package dispatch

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/taskfarm-hpc/farm/taskfarm/internal/protocol"
	"github.com/taskfarm-hpc/farm/taskfarm/rundir"
)

// services are what running tasks can ask for.
type services struct {
	shared      map[rundir.ID]*sharedValue
	shares      map[string]int // how often each name was used
	texts       map[rundir.ID]*[2]rundir.Text
	checkpoints map[rundir.ID][]byte // the state itself only if there is no folder
	spent       []rundir.ID          // done, so their checkpoints can go
	saving      int
}

type sharedValue struct {
	data    []byte
	handles int
	holders []int // the ranks that fetched it
}

func newServices() services {
	return services{
		shared: map[rundir.ID]*sharedValue{}, shares: map[string]int{},
		texts: map[rundir.ID]*[2]rundir.Text{}, checkpoints: map[rundir.ID][]byte{},
	}
}

type reply func(data []byte, err error)

func (d *Dispatcher) serve(from, tag int, r protocol.Request) {
	reply := func(data []byte, err error) {
		if r.Reply == 0 {
			return
		}
		var failure []byte
		if err != nil {
			failure = []byte(err.Error())
		}
		protocol.Post(d.links.Replies, from, r.Reply, failure)
		protocol.Post(d.links.Replies, from, r.Reply, data)
	}
	switch tag {
	case protocol.Progress:
		if fraction := protocol.Unmarshal[float64](r.Data); fraction >= 0 { // not NaN
			d.leaders[from].progress = min(fraction, 1)
		}
	case protocol.Output:
		reply(nil, d.storeOutput(r))
	case protocol.Checkpoint:
		d.saveCheckpoint(r, reply)
	case protocol.Restore:
		reply(d.loadCheckpoint(r.ID))
	case protocol.Fetch:
		reply(d.fetch(from, r.ID))
	}
}

func (d *Dispatcher) storeOutput(r protocol.Request) error {
	if d.Folder == nil {
		_, err := os.Stderr.Write(r.Data)
		return err
	}
	if d.broken {
		return d.Cause()
	}
	if d.texts[r.ID] == nil {
		d.texts[r.ID] = new([2]rundir.Text)
	}
	d.Folder.AppendText(&d.texts[r.ID][r.Stream], r.Data)
	return nil
}

func (d *Dispatcher) claimOutput(e *Ended) {
	if texts := d.texts[e.ID()]; texts != nil {
		e.Detail = &Detail{Output: texts[0], ErrorOutput: texts[1]}
		delete(d.texts, e.ID())
	}
}

func (d *Dispatcher) saveCheckpoint(r protocol.Request, reply reply) {
	if d.Folder == nil {
		d.checkpoints[r.ID] = r.Data
		reply(nil, nil)
		return
	}
	d.checkpoints[r.ID] = nil
	d.saving++
	go func() { // it waits for the disk, and other tasks must not
		err := d.Folder.SaveCheckpoint(r.ID, r.Data)
		d.do(func() {
			d.saving--
			d.check(err)
			d.note(&rundir.Checkpoint{ID: r.ID})
			if !d.flush() {
				err = d.Cause() // the stop is on its way, and the task stays pending
			}
			reply(nil, err)
		})
	}()
}

func (d *Dispatcher) loadCheckpoint(id rundir.ID) ([]byte, error) {
	if d.Folder == nil {
		return slices.Clone(d.checkpoints[id]), nil
	}
	state, err := d.Folder.LoadCheckpoint(id)
	if state != nil {
		d.checkpoints[id] = nil
	}
	return state, err
}

func (d *Dispatcher) dropSpentCheckpoints() {
	for _, id := range d.spent {
		if _, ok := d.checkpoints[id]; ok && d.Folder != nil {
			d.Folder.DropCheckpoint(id)
		}
		delete(d.checkpoints, id)
	}
	d.spent = d.spent[:0]
}

// Share offers data to every rank, and makes the run depend on it.
func (d *Dispatcher) Share(name string, digest rundir.ID, data []byte) (err error) {
	d.wait(func() {
		dependency := "shared value " + name
		if d.shares[name]++; d.shares[name] > 1 {
			dependency += fmt.Sprintf(" (number %d)", d.shares[name])
		}
		if err = d.dependsOn(dependency, digest.String()); err != nil {
			return
		}
		if d.shared[digest] == nil {
			d.shared[digest] = &sharedValue{data: data}
		}
		d.shared[digest].handles++
	})
	return err
}

// Release undoes one Share.
func (d *Dispatcher) Release(digest rundir.ID) {
	d.wait(func() {
		v := d.shared[digest]
		if v == nil {
			return
		}
		if v.handles--; v.handles == 0 {
			delete(d.shared, digest)
			for _, rank := range v.holders {
				protocol.Post(d.links.Orders, rank, protocol.Forget, digest[:])
			}
		}
	})
}

func (d *Dispatcher) fetch(from int, digest rundir.ID) ([]byte, error) {
	v := d.shared[digest]
	if v == nil {
		return nil, errors.New("the shared value was released, or never shared in this run")
	}
	v.holders = append(v.holders, from)
	return v.data, nil
}
