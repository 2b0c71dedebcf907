package ingest

import (
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

const (
	maxRows      = 100_000_000
	blockRows    = 4096
	idBlockBytes = 16 << 10
	// A request with no end outlasts any trace. Its lifetime is a constant, not the time
	// to the file's end, so that no row's meaning depends on later rows.
	stillRunning = 3650 * cluster.Day
	// Arrivals later than this can only be Unix times.
	earliestDate = 3650 * cluster.Day
)

// An entry is a row before the trace is put in order.
type entry struct {
	id                          string
	arrival, lifetime, declared cluster.Millis
	shape                       *shape
	line                        int
	wait                        cluster.Millis // as the history records it
	hasWait                     bool
}

// startedAfter records how long the request waited. The two times may come from different clocks.
func (e *entry) startedAfter(wait cluster.Millis) { e.wait, e.hasWait = max(wait, 0), true }

// builder collects the rows of any format, and makes the trace.
type builder struct {
	shapes
	interrupted         func() error
	summary             Summary
	dated, recordsWaits bool
	blocks              [][]entry // so that growing copies nothing
	rows, steps         int
	ids                 strings.Builder // so that an id does not keep its whole line alive
}

func newBuilder(interrupted func() error, scenario *workload.Scenario, summary Summary) *builder {
	return &builder{shapes: newShapes(scenario), interrupted: interrupted, summary: summary}
}

// step ends the work on a line: it places its error, and now and then looks for Ctrl-C.
func (b *builder) step(line int, err error) error {
	if b.steps++; err == nil && b.steps%blockRows == 1 {
		return b.interrupted()
	}
	return textfile.Locate(err, b.summary.File, line, "")
}

// about says which field an error is in.
func about(field string, err error) error { return textfile.Locate(err, "", 0, field) }

func (b *builder) add(e entry) error {
	if e.id == "" {
		return fault.Usage("the id is empty", "give each request an id of its own")
	}
	if err := checkText("id", e.id); err != nil {
		return err
	}
	if b.rows == maxRows {
		return fault.Usage("there are over 100,000,000 requests", "replay a shorter period")
	}
	if b.ids.Cap()-b.ids.Len() < len(e.id) {
		b.ids = strings.Builder{}
		b.ids.Grow(idBlockBytes)
	}
	b.ids.WriteString(e.id)
	e.id = b.ids.String()[b.ids.Len()-len(e.id):]
	if b.rows%blockRows == 0 {
		b.blocks = append(b.blocks, make([]entry, blockRows))
	}
	*b.at(b.rows) = e
	b.rows++
	b.recordsWaits = b.recordsWaits || e.hasWait
	return nil
}

func (b *builder) at(i int) *entry { return &b.blocks[i/blockRows][i%blockRows] }

func (b *builder) finish() (*workload.Trace, error) {
	if b.summary.Requests = b.rows; b.rows == 0 {
		return nil, fault.At(b.summary.File, 0, "holds no requests"+b.summary.skips(), "give a period in which some ran")
	}
	if err := b.checkIDs(); err != nil {
		return nil, err
	}
	if b.priced && b.pricedByShare {
		b.notice("some requests have no price, and pay their largest share of a node an hour; fill in the prices, or price their types")
	}
	if b.summary.overridesCount = b.overridesCount; b.hasBlanks {
		b.summary.blanks = make([]blanks, b.rows)
	}
	order := b.replayOrder()
	if err := b.interrupted(); err != nil {
		return nil, err
	}
	trace := &workload.Trace{Resources: b.resources, Rows: make([]workload.Row, b.rows), Priced: b.priced, RecordsWaits: b.recordsWaits}
	for i := range b.types {
		trace.Types.Intern(b.types[i].Name())
	}
	for i := range trace.Rows {
		e := b.at(i)
		if order != nil {
			e = b.at(order[i].row)
		}
		// Names are numbered in replay order, so that a prefix of the trace numbers them alike.
		row := &trace.Rows[i]
		*row = workload.Row{ID: e.id, Arrival: e.arrival, Lifetime: e.lifetime, Request: *e.shape.named(trace)}
		row.Request.DeclaredLifetime = e.declared
		if row.RecordedWait = e.wait; b.recordsWaits && !e.hasWait {
			row.RecordedWait = -1
		}
		if b.hasBlanks {
			b.summary.blanks[i] = e.shape.blanks
		}
	}
	b.noteLookalikeTypes(trace.Types.All())
	trace.Dated = b.dated || trace.Rows[0].Arrival >= earliestDate
	return trace, nil
}

// noteLookalikeTypes names the trace's types that miss one of the cluster's by their spelling alone.
func (b *builder) noteLookalikeTypes(names []*cluster.Name) {
	if len(b.types) == 0 {
		return
	}
	byFolded := map[string]string{}
	for _, name := range names[:len(b.types)] {
		byFolded[spelling.Fold(name.Text)] = name.Text
	}
	for _, name := range names[len(b.types):] {
		if known, found := byFolded[spelling.Fold(name.Text)]; found {
			b.notice("type " + spelling.Quote(name.Text) + " is not the cluster file's " + spelling.Quote(known) +
				", and takes neither its price nor its demand; spell the two alike")
		}
	}
}
