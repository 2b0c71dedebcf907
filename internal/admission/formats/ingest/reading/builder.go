package reading

import (
	"cmp"
	"errors"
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
	// StillRunning is the lifetime of a request with no end, which outlasts any trace. It is a constant,
	// not the time to the file's end, so that no row's meaning depends on later rows.
	StillRunning = 3650 * cluster.Day
	// EarliestDate is the time from which arrivals can only be Unix times.
	EarliestDate = 3650 * cluster.Day
)

// An Entry is a row before the trace is put in order.
type Entry struct {
	ID                          string
	Arrival, Lifetime, Declared cluster.Millis // an arrival before the trace's clock began is negative
	Wait                        cluster.Millis // as the history records it
	Eviction                    cluster.Millis // how long it had run when the history evicted it, or 0
	Shape                       *Shape
	labels                      *labels
	Line                        int
	Set                         int32 // tells apart the rows that are sets of one request
	row                         int32 // its place in the file
	gaps                        gapSet
	HasWait                     bool
	Running                     bool // it started before the history, and ends at Arrival + Lifetime
}

// Builder collects the rows of any format, and makes the trace.
type Builder struct {
	shapes
	labelCache
	Interrupted         func() error
	Summary             Summary
	Dated, recordsWaits bool
	blocks              [][]Entry // so that growing copies nothing
	Rows, steps         int
	ids                 strings.Builder // so that an id does not keep its whole line alive
	resizes             []Resize
	meeting             map[string][]string // the values of a label that meet each constraint

	// Unseen names what may have held jobs back that this file cannot show, and how to show it.
	Unseen          string
	gapReasons      []string
	impossibleRows  int
	firstImpossible error
}

// NewBuilder returns a builder for the scenario's cluster or, if it is nil, for the file's own resources.
func NewBuilder(interrupted func() error, scenario *workload.Scenario, summary Summary) *Builder {
	return &Builder{shapes: newShapes(scenario), Interrupted: interrupted, Summary: summary, meeting: map[string][]string{}}
}

// Step ends the work on a line: it places its error, and now and then looks for Ctrl-C.
func (b *Builder) Step(line int, err error) error {
	if _, is := errors.AsType[impossible](err); is {
		b.Skip("impossible")
		b.impossibleRows++
		b.firstImpossible, err = cmp.Or(b.firstImpossible, textfile.Locate(err, b.Summary.File, line, "")), nil
	}
	b.steps++
	switch {
	case err != nil:
		return textfile.Locate(err, b.Summary.File, line, "")
	case b.steps%blockRows == 1:
		return b.Interrupted()
	}
	return nil
}

// About says which field an error is in.
func About(field string, err error) error {
	if _, is := errors.AsType[impossible](err); is {
		return impossible{textfile.Locate(err, "", 0, field)}
	}
	return textfile.Locate(err, "", 0, field)
}

// Add takes a request, or one of its sets.
func (b *Builder) Add(e Entry) error {
	if e.ID == "" {
		return fault.Usage("the id is empty", "give each request an id of its own")
	}
	if err := checkText("id", e.ID, MaxTextBytes); err != nil {
		return err
	}
	if b.Rows == maxRows {
		return fault.Usage("there are over 100,000,000 requests", "replay a shorter period")
	}
	if b.ids.Cap()-b.ids.Len() < len(e.ID) {
		b.ids = strings.Builder{}
		b.ids.Grow(idBlockBytes)
	}
	b.ids.WriteString(e.ID)
	e.ID = b.ids.String()[b.ids.Len()-len(e.ID):]
	if b.Rows%blockRows == 0 {
		b.blocks = append(b.blocks, make([]Entry, blockRows))
	}
	e.row = int32(b.Rows)
	*b.At(b.Rows) = e
	b.Rows++
	b.recordsWaits = b.recordsWaits || e.HasWait
	return nil
}

// At returns the i-th row that was added.
func (b *Builder) At(i int) *Entry { return &b.blocks[i/blockRows][i%blockRows] }

// Finish puts the rows in order, and returns the trace of the period that they cover.
func (b *Builder) Finish(bounds Bounds) (*workload.Trace, error) {
	if err := b.checkImpossibleRows(); err != nil {
		return nil, err
	}
	if b.Rows == 0 {
		return nil, fault.At(b.Summary.File, 0, "holds no requests"+b.Summary.skips(), "give a period in which some ran")
	}
	rows := make([]*Entry, b.Rows)
	for i := range rows {
		rows[i] = b.At(i)
	}
	rows, err := b.joinSets(rows)
	if err != nil {
		return nil, err
	}
	targets, err := b.resizeTargets(rows)
	if err := cmp.Or(b.checkIDs(rows), err, b.Interrupted()); err != nil {
		return nil, err
	}
	if b.priced && b.pricedByShare {
		b.Notice("some requests have no price, and pay their largest share of a node an hour; fill in the prices, or price their types")
	}
	sortByArrival(rows)
	rows, covered, err := b.cutToPeriod(rows, bounds)
	if err != nil {
		return nil, err
	}
	trace := b.assemble(rows)
	trace.LeadIn, trace.LeadOut = max(rows[0].Arrival-covered.from, 0), max(covered.to-rows[len(rows)-1].Arrival, 0)
	b.addResizes(trace, targets)
	return trace, nil
}

// assemble makes a trace of rows that are in replay order.
func (b *Builder) assemble(rows []*Entry) *workload.Trace {
	b.Summary.Requests, b.Summary.Overrides = len(rows), b.overrides
	if b.unresolved {
		b.Summary.Shapes = make([]*Shape, len(rows))
	}
	trace := &workload.Trace{
		Resources: b.Resources, Rows: make([]workload.Row, len(rows)), Dated: b.Dated, Priced: b.priced, RecordsWaits: b.recordsWaits,
	}
	for i := range b.Types {
		trace.Types.Intern(b.Types[i].Name())
	}
	for i, e := range rows {
		// Names are numbered in replay order, so that a prefix of the trace numbers them alike.
		row := &trace.Rows[i]
		row.ID, row.Arrival, row.Lifetime, row.AlreadyRunning = e.ID, e.Arrival, e.Lifetime, e.Running
		row.Request = *b.requestOf(e.Shape, trace)
		row.Request.DeclaredLifetime, row.RecordedWait, row.RecordedEviction = e.Declared, e.Wait, e.Eviction
		e.labels.applyTo(row)
		trace.RecordsNodes = trace.RecordsNodes || row.RecordedNode != ""
		if b.recordsWaits && !e.HasWait {
			row.RecordedWait = -1
		}
		if b.unresolved {
			b.Summary.Shapes[i] = e.Shape
		}
	}
	b.noteGaps(rows)
	b.noteSpellings()
	b.noteLookalikeTypes(trace.Types.All())
	return trace
}

// noteLookalikeTypes names the trace's types that miss one of the cluster's by a hyphen or a space.
func (b *Builder) noteLookalikeTypes(names []*cluster.Name) {
	if len(b.Types) == 0 {
		return
	}
	byFolded := map[string]string{}
	for _, name := range names[:len(b.Types)] {
		byFolded[spelling.Fold(name.Text)] = name.Text
	}
	for _, name := range names[len(b.Types):] {
		if known, found := byFolded[spelling.Fold(name.Text)]; found {
			b.Notice("type " + spelling.Quote(name.Text) + " is not the cluster file's " + spelling.Quote(known) +
				", and takes neither its price nor its demand; spell the two alike")
		}
	}
}
