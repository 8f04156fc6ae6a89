package table

import (
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// maxWorkers is about as many parsers as one reader can feed.
const maxWorkers = 12

// A textLoad fills the wanted columns from text. Workers take blocks in order, parse them side by
// side, and add them to the columns in the same order: so the first error in the file is the one
// reported, and only the columns themselves grow with the file.
type textLoad struct {
	*textFile
	wanted    []*column
	notations []notation // by position in wanted
	targets   [][]int    // by column of the file: positions in wanted
	units     int        // line to skip

	reading sync.Mutex
	turn    chan error // receives the outcome of the last block handed out

	// These belong to the worker whose turn it is.
	data   Data
	parsed int64 // bytes
}

func (t *textFile) load(wanted []*column) (*Data, error) {
	l := &textLoad{textFile: t, wanted: wanted, targets: make([][]int, len(t.names)), units: t.unitsLine(), turn: make(chan error, 1)}
	guess := sync.OnceValue(t.likelyPoint)
	for i, c := range wanted {
		l.notations = append(l.notations, t.notationOf(c.index, guess))
		l.targets[c.index] = append(l.targets[c.index], i)
	}
	l.turn <- nil
	var workers errgroup.Group
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(newParser(l).work)
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	data := l.data
	data.unit = "line"
	return &data, l.refuseTotals()
}

func (p *parser) work() error {
	var block scanner
	for {
		var err error
		p.reading.Lock()
		block, err = p.nextBlock(block.text)
		mine, next := p.turn, make(chan error, 1)
		p.turn = next
		size := p.decoded // of the whole text, as far as can be told
		if !p.ended {
			size = int64(float64(size) * float64(p.raw.size) / float64(p.raw.read.Load()))
		}
		p.reading.Unlock()

		if err == nil {
			err = p.parse(block)
		}
		if earlier := <-mine; earlier != nil {
			err = earlier
		}
		if err == nil {
			p.commit(block, size)
		}
		if next <- err; err != nil || len(block.text) == 0 {
			return err
		}
	}
}

// commit adds a parsed block to the columns.
func (p *parser) commit(block scanner, size int64) {
	if p.parsed += int64(len(block.text)); p.count == 0 {
		return
	}
	for _, at := range p.places {
		p.data.places = append(p.data.places, place{at.row + p.data.Rows, at.line})
	}
	p.data.Rows += p.count
	// Room for the whole file at the first try: pages that are never written cost nothing.
	room := int(1.2 * float64(p.data.Rows) * float64(size) / float64(p.parsed))
	for i, c := range p.wanted {
		part := &p.parts[i]
		for _, cell := range part.levels.cells[len(part.shared):] {
			part.shared = append(part.shared, c.levels.add(cell))
		}
		for row, err := range part.faults {
			c.faults[len(c.numbers)+row] = err
		}
		clear(part.faults)
		for row, code := range part.codes {
			part.codes[row] = part.shared[code]
		}
		c.numbers, c.codes = extend(c.numbers, part.numbers, room), extend(c.codes, part.codes, room)
	}
	block.pos = p.lastStart
	cells, _ := block.record(nil) // it has been read once without error
	p.last = Row{stringsOf(cells), p.lastLine}
}

// extend moves s as soon as room shows that it will have to, while there is little to move.
func extend[T any](s, more []T, room int) []T {
	if len(more) > 0 && max(len(s)+len(more), room*5/6) > cap(s) {
		s = append(make([]T, 0, max(room, len(s)*3/2+len(more))), s...)
	}
	return append(s, more...)
}

// refuseTotals catches a spreadsheet's last row, which would otherwise be fitted as one huge observation.
func (l *textLoad) refuseTotals() error {
	if word := l.totalsLabel(l.last); word != "" && l.data.Rows >= 3 {
		return lineFault(l.last.Line, "%q looks like a row of totals: delete it, or move it up if it is data", word)
	}
	return nil
}
