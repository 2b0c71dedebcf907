package ingest

import (
	"cmp"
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
	row                         int32          // its place in the file
	wait                        cluster.Millis // as the history records it
	hasWait                     bool
	running                     bool // it started before the history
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
	e.row = int32(b.rows)
	*b.at(b.rows) = e
	b.rows++
	b.recordsWaits = b.recordsWaits || e.hasWait
	return nil
}

func (b *builder) at(i int) *entry { return &b.blocks[i/blockRows][i%blockRows] }

func (b *builder) finish(opts Options) (*workload.Trace, error) {
	if b.rows == 0 {
		return nil, fault.At(b.summary.File, 0, "holds no requests"+b.summary.skips(), "give a period in which some ran")
	}
	if err := b.checkIDs(); err != nil {
		return nil, err
	}
	if b.priced && b.pricedByShare {
		b.notice("some requests have no price, and pay their largest share of a node an hour; fill in the prices, or price their types")
	}
	rows := b.replayOrder()
	b.dated = b.dated || rows[len(rows)/2].arrival >= earliestDate
	covered, err := b.choosePeriod(rows, opts)
	if err = cmp.Or(err, b.interrupted()); err != nil {
		return nil, err
	}
	if opts.KeepStrays && opts.FromTime == "" {
		covered.from = min(rows[0].arrival, covered.to)
	}
	if opts.KeepStrays && opts.ToTime == "" {
		covered.to = max(rows[len(rows)-1].arrival, covered.from)
	}
	rows, outside := covered.cut(rows)
	if len(rows) == 0 {
		return nil, fault.At(b.summary.File, 0, "holds no requests in the period given", "check --from-time and --to-time")
	}
	b.notePeriod(covered, outside, opts)
	trace := b.trace(rows)
	trace.LeadIn, trace.LeadOut = rows[0].arrival-covered.from, covered.to-rows[len(rows)-1].arrival
	return trace, nil
}

// trace makes a trace of rows that are in replay order.
func (b *builder) trace(rows []*entry) *workload.Trace {
	b.summary.Requests, b.summary.overridesCount = len(rows), b.overridesCount
	if b.hasBlanks {
		b.summary.blanks = make([]blanks, len(rows))
	}
	trace := &workload.Trace{
		Resources: b.resources, Rows: make([]workload.Row, len(rows)), Dated: b.dated, Priced: b.priced, RecordsWaits: b.recordsWaits,
	}
	for i := range b.types {
		trace.Types.Intern(b.types[i].Name())
	}
	for i, e := range rows {
		// Names are numbered in replay order, so that a prefix of the trace numbers them alike.
		row := &trace.Rows[i]
		*row = workload.Row{ID: e.id, Arrival: e.arrival, Lifetime: e.lifetime, Request: *e.shape.named(trace), AlreadyRunning: e.running}
		row.Request.DeclaredLifetime, row.RecordedWait = e.declared, e.wait
		if b.recordsWaits && !e.hasWait {
			row.RecordedWait = -1
		}
		if b.hasBlanks {
			b.summary.blanks[i] = e.shape.blanks
		}
	}
	b.noteLookalikeTypes(trace.Types.All())
	return trace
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
