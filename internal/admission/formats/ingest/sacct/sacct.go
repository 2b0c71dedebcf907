// Package sacct reads Slurm's accounting records.
package sacct

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Format is the output of Slurm's sacct -P or -p.
var Format = reading.Format{
	Name: "sacct", Aliases: []string{"slurm"}, About: "Slurm's sacct -P", Maps: []string{"customer", "type"},
	Detect: detect, Read: read,
}

const jobStep = "job step"

// ExportCommand exports all that the replay can use.
const ExportCommand = "sacct -a -X -D -P --noconvert -S START --format=" + ExportFields

// ExportFields are those that the manual tells users to export.
const ExportFields = "JobID,User,Account,Partition,QOS,State,Reason,Submit,Eligible,Start,End,Elapsed,Timelimit,Constraints,ReqTRES,AllocTRES,JobName"

var (
	headings = []string{
		"JobID", "JobIDRaw", "JobName", "Account", "User", "Partition", "State", "Submit", "Start", "End",
		"Elapsed", "ElapsedRaw", "Timelimit", "NNodes", "NCPUS", "AllocCPUS", "ReqMem", "ReqTRES", "AllocTRES",
	}
	jobLine    = regexp.MustCompile(`\A\s*\d[\w.+\[\]-]*\|(.*\|)?\d{4}-\d\d-\d\dT\d\d:`)
	fixedWidth = regexp.MustCompile(`(?im)\bJobID.*\n-+ -+`)
	// This finds the text of --delimiter.
	ownDelimiter = regexp.MustCompile(`(?i)\bJobID(?:Raw)?([^\w\s"]+)[a-z]|[a-z]([^\w\s"]+)JobID(?:Raw)?\s*$`)
)

func detect(in *reading.Input) bool {
	if in.Mapping.Only("customer", "type") != nil {
		return false
	}
	t := openTable(in)
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return spelling.Index(t.Header, name) >= 0 })
	}
	// Other logs have a job_id too, but not under sacct's other headings.
	isSacct := has("JobID", "JobIDRaw") && (has("AllocTRES", "ReqTRES", "AllocCPUS", "JobIDRaw") || has("NCPUS", "ReqCPUS") && has("Submit", "Start") ||
		t.Plain != "" && slices.Contains(t.Header, "JobID"))
	return !has("arrival") && (isSacct || t.Matches == 0 && jobLine.Match(in.Head) || fixedWidth.Match(in.Head[:min(len(in.Head), 4096)]))
}

// openTable allows for --delimiter, and for sacct's never quoting a field.
func openTable(in *reading.Input) *reading.Table {
	t := reading.OpenTable(in, headings)
	if bytes.HasPrefix(in.Head[t.Offset:], []byte{'"'}) { // only a spreadsheet quotes a job id
		return t
	}
	if t.Delimiter == '|' {
		t.Plain = "|"
	}
	first, _, _ := bytes.Cut(in.Head, []byte{'\n'})
	match := ownDelimiter.FindSubmatch(first)
	if match == nil {
		return t
	}
	delimiter := string(match[1]) + string(match[2])
	header := strings.Split(strings.TrimSpace(string(first)), delimiter)
	known := slices.DeleteFunc(slices.Clone(headings), func(heading string) bool { return spelling.Index(header, heading) < 0 })
	if delimiter != "," && delimiter != ";" && len(known) >= 3 && len(in.Columns) == 0 && len(first) < len(in.Head) {
		t.Plain, t.Header, t.Matches, t.Line, t.Offset = delimiter, header, len(known), 1, len(first)+1
	}
	return t
}

type reader struct {
	columns
	trace    *reading.Builder
	table    *reading.Table
	calendar notation.Calendar
	runs     reading.Runs

	firstCluster string
	sawGPU       bool
}

func read(in *reading.Input, trace *reading.Builder) error {
	if JSONFormat.Detect(in) { // --from sacct means either
		return readJSON(in, trace)
	}
	t := openTable(in)
	switch {
	case fixedWidth.Match(in.Head[:min(len(in.Head), 4096)]):
		return fault.At(in.Name, 1, "this is sacct's fixed-width output, which cuts values short", "add -P, as in "+ExportCommand)
	case t.Matches == 0 && t.Line > 0:
		return fault.At(in.Name, 1, "this sacct output has no header", "name its fields with --columns JobID,Submit,..., as you gave them to --format")
	}
	if first, _, _ := bytes.Cut(bytes.TrimSpace(in.Head), []byte{'\n'}); t.Line == 0 && bytes.Count(first, []byte{'|'}) == len(t.Header) &&
		bytes.HasSuffix(bytes.TrimSpace(first), []byte{'|'}) {
		t.Header = append(t.Header, "") // sacct -p ends each line with a bar
	}
	r, err := newReader(t, trace)
	if err != nil {
		return err
	}
	r.calendar = t.Calendar(t.Sample(), r.submit.Index, r.start.Index, r.end.Index)
	err = t.Rows(func(cells []string, line int) error { return trace.Step(line, r.row(cells, line)) })
	if err == nil && trace.Rows == 0 && len(trace.Summary.Skipped) == 1 && trace.Summary.Skipped[0].Reason == jobStep {
		return fault.At(in.Name, 0, "every JobID has a point, and so is a job step", "export with -X, and keep other programs from turning 1001 into 1001.0")
	}
	r.finish()
	return err
}

func newReader(t *reading.Table, trace *reading.Builder) (*reader, error) {
	found, err := findColumns(t)
	trace.Dated = true
	return &reader{columns: found, trace: trace, table: t, runs: reading.NewRuns()}, err
}

func (r *reader) finish() {
	r.joinComponents()
	r.trace.NoteClocks(&r.calendar, !r.elapsed.Present())
	r.noteMissingColumns()
}

// joinComponents makes the components of a heterogeneous job, such as 34+0 and 34+1, the sets of one request, 34.
func (r *reader) joinComponents() {
	first := map[string]*reading.Entry{}
	for i := range r.trace.Rows {
		e := r.trace.At(i)
		job, component, isComponent := strings.Cut(e.ID, "+")
		if !isComponent {
			continue
		}
		if _, run, isLater := strings.Cut(component, "#"); isLater {
			job += "#" + run
		}
		first[job] = cmp.Or(first[job], e)
		e.ID, e.Set, e.Arrival, e.Lifetime = job, int32(i+1), first[job].Arrival, max(e.Lifetime, first[job].Lifetime)
		first[job].Lifetime = e.Lifetime
	}
}

func (r *reader) row(cells []string, line int) error {
	if r.table.IsHeader(cells) {
		r.trace.Skip(reading.RepeatedHeader)
		return nil
	}
	cells, err := r.aligned(cells, r.table)
	if err != nil {
		return err
	}
	return r.job(cells, line)
}

func (r *reader) job(cells []string, line int) (err error) {
	if reason := r.notAJob(cells); reason != "" {
		r.trace.Skip(reason)
		return nil
	}
	e := reading.Entry{ID: r.id.Cell(cells), Line: line}
	if err := r.times(cells, &e); err != nil {
		return err
	}
	if e.Shape, err = r.trace.ShapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	r.trace.Label(&e, reading.Labels{
		User: r.user.Cell(cells), JobName: r.name.Cell(cells), Partition: r.partition.Cell(cells), QOS: r.qos.Cell(cells),
	})
	r.noteGaps(cells, &e)
	if name := r.cluster.Cell(cells); r.firstCluster == "" {
		r.firstCluster = strings.Clone(name)
	} else if name != r.firstCluster {
		r.trace.Notice("the jobs of several clusters are replayed on one; to keep them apart, export each with sacct -M NAME")
	}
	// A requeued or resized job keeps its id.
	return r.runs.Add(r.trace, e, r.submit.Cell(cells)+"|"+r.start.Cell(cells))
}

func unset(cell string) bool {
	return cell == "" || cell == "0" || strings.EqualFold(cell, "Unknown") || strings.EqualFold(cell, "None")
}

func (r *reader) notAJob(cells []string) string {
	id, state := r.id.Cell(cells), strings.ToUpper(r.state.Cell(cells))
	tookNoTime := strings.Trim(cmp.Or(r.elapsed.Cell(cells), "?"), "0:") == "" || r.start.Present() && r.start.Cell(cells) == r.end.Cell(cells)
	// Older versions give a start to a job that was dropped while it waited.
	dropped := tookNoTime && r.allocTRES.Cell(cells) == "" &&
		(strings.HasPrefix(state, "CANCELLED") || state == "DEADLINE" || strings.Trim(r.cpus.Cell(cells), "0") == "" && r.reqTRES.Cell(cells) == "")
	switch {
	case strings.Contains(id, "."):
		return jobStep
	case state == "REVOKED":
		return "ran on another cluster"
	case state == "PENDING", dropped, r.start.Present() && unset(r.start.Cell(cells)), r.nodeList.Cell(cells) == "None assigned",
		strings.Contains(id, "["): // the tasks of an array that have not started
		return reading.NeverRan
	case strings.EqualFold(r.elapsed.Cell(cells), "INVALID"):
		return "invalid Elapsed"
	}
	return ""
}
