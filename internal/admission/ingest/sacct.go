package ingest

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// sacctFormat is the output of Slurm's sacct -P or -p.
var sacctFormat = format{name: "sacct", detect: detectSacct, read: readSacct}

const sacctCommand = "sacct -a -X -P -S START --format=JobID,Account,State,Submit,Start,End,Elapsed,Timelimit,AllocTRES"

var (
	sacctHeadings = []string{
		"JobID", "JobIDRaw", "JobName", "Account", "User", "Partition", "State", "Submit", "Start", "End",
		"Elapsed", "ElapsedRaw", "Timelimit", "NNodes", "NCPUS", "AllocCPUS", "ReqMem", "ReqTRES", "AllocTRES",
	}
	sacctJobLine  = regexp.MustCompile(`\A\s*\d[\w.+\[\]-]*\|(.*\|)?\d{4}-\d\d-\d\dT\d\d:`)
	sacctInColumn = regexp.MustCompile(`(?m)^ *JobID\w* .*\r?\n-+ -+`)
)

func detectSacct(in *input) bool {
	if in.mapping.source("arrival") != "" {
		return false
	}
	t := openTable(in, sacctHeadings)
	if spelling.Index(t.Header, "arrival") >= 0 {
		return false
	}
	return spelling.Index(t.Header, "JobID") >= 0 || spelling.Index(t.Header, "JobIDRaw") >= 0 ||
		sacctJobLine.Match(in.Head) || sacctInColumn.Match(in.Head[:min(len(in.Head), 4096)])
}

type sacctReader struct {
	sacctColumns
	trace    *builder
	table    *table
	calendar units.Calendar
	runs     map[string]int  // how often each job id has come up
	seen     map[string]bool // by id, submit time and start
}

func readSacct(in *input, trace *builder) error {
	if err := in.mapping.only("customer", "type"); err != nil {
		return err
	}
	t := openTable(in, sacctHeadings)
	t.Unquoted = t.Delimiter == '|' && !bytes.HasPrefix(in.Head[t.Offset:], []byte{'"'}) // only a spreadsheet quotes a job id
	switch {
	case sacctInColumn.Match(in.Head[:min(len(in.Head), 4096)]):
		return fault.At(in.Name, 1, "this is sacct's fixed-width output, which cuts values short", "add -P, as in "+sacctCommand)
	case t.Matches == 0 && t.Line > 0:
		return fault.At(in.Name, 1, "this sacct output has no header", "name its fields with --columns JobID,Submit,..., as you gave them to --format")
	}
	if first, _, _ := bytes.Cut(bytes.TrimSpace(in.Head), []byte{'\n'}); t.Line == 0 && bytes.Count(first, []byte{'|'}) == len(t.Header) &&
		bytes.HasSuffix(bytes.TrimSpace(first), []byte{'|'}) {
		t.Header = append(t.Header, "") // sacct -p ends each line with a bar
	}
	columns, err := findSacctColumns(t)
	if err != nil {
		return err
	}
	r := &sacctReader{sacctColumns: columns, trace: trace, table: t, runs: map[string]int{}, seen: map[string]bool{}}
	r.calendar = t.calendar(t.Sample(), r.submit.index, r.start.index, r.end.index)
	return t.Rows(func(cells []string, line int) error { return trace.step(line, r.job(cells, line)) })
}

func (r *sacctReader) job(cells []string, line int) error {
	if r.table.IsHeader(cells) {
		r.trace.skip(repeatedHeader)
		return nil
	}
	cells, err := r.aligned(cells, r.table)
	if err != nil {
		return err
	}
	if reason := r.notAJob(cells); reason != "" {
		r.trace.skip(reason)
		return nil
	}
	e := entry{id: r.id.cell(cells), line: line}
	if e.arrival, err = r.instant(r.submit, cells); err != nil {
		return err
	}
	if e.lifetime, err = r.lifetime(cells); err != nil {
		return err
	}
	if e.declared, err = r.timeLimit(cells); err != nil {
		return err
	}
	if e.shape, err = r.trace.shapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	// Exports of neighbouring periods both list a job that spans them; a requeued job keeps its id.
	run := e.id + "|" + r.submit.cell(cells) + "|" + r.start.cell(cells)
	if r.seen[run] {
		r.trace.skip("listed twice")
		return nil
	}
	id := run[:len(e.id)]
	r.seen[run], r.trace.dated = true, true
	if r.runs[id]++; r.runs[id] > 1 {
		e.id += "#" + strconv.Itoa(r.runs[id])
	}
	return r.trace.add(e)
}

func sacctUnset(cell string) bool {
	return cell == "" || strings.EqualFold(cell, "Unknown") || strings.EqualFold(cell, "None")
}

func (r *sacctReader) notAJob(cells []string) string {
	state := strings.ToUpper(r.state.cell(cells))
	tookNoTime := strings.Trim(cmp.Or(r.elapsed.cell(cells), "?"), "0:") == "" || r.start.present() && r.start.cell(cells) == r.end.cell(cells)
	switch {
	case strings.Contains(r.id.cell(cells), "."):
		return "job step"
	case state == "PENDING", r.start.present() && sacctUnset(r.start.cell(cells)), r.nodeList.cell(cells) == "None assigned",
		tookNoTime && strings.HasPrefix(state, "CANCELLED") && r.allocTRES.cell(cells) == "": // older versions give these a start
		return neverRan
	}
	return ""
}

func (r *sacctReader) instant(c *column, cells []string) (cluster.Millis, error) {
	text := c.cell(cells)
	if strings.Trim(text, "0123456789") == "" { // SLURM_TIME_FORMAT=%s
		return c.duration(text)
	}
	instant, err := r.calendar.Instant(text)
	return instant, about(c.field, err)
}

// lifetime prefers Elapsed, which leaves out suspensions and is right when the clocks change.
func (r *sacctReader) lifetime(cells []string) (cluster.Millis, error) {
	running := r.end.present() && sacctUnset(r.end.cell(cells)) || strings.EqualFold(r.state.cell(cells), "RUNNING")
	if r.elapsed.present() {
		if running {
			r.trace.notice("jobs that were still running are replayed for the time that they had run")
		}
		return sacctDuration(r.elapsed, cells)
	}
	if running {
		r.trace.notice("jobs that were still running hold their room to the end of the trace")
		return stillRunning, nil
	}
	start, err := r.instant(r.start, cells)
	if err != nil {
		return 0, err
	}
	end, err := r.instant(r.end, cells)
	if err == nil && end < start {
		err = fault.Usage("End is before Start", "export Elapsed too, which is right when the clocks change")
	}
	return end - start, err
}

func (r *sacctReader) timeLimit(cells []string) (cluster.Millis, error) {
	switch spelling.Fold(r.limit.cell(cells)) {
	case "", "unlimited", "partitionlimit", "invalid", "unknown", "none":
		return 0, nil
	}
	return sacctDuration(r.limit, cells)
}

// sacctDuration reads [DD-][HH:]MM:SS, or a number in the column's unit.
func sacctDuration(c *column, cells []string) (cluster.Millis, error) {
	text := c.cell(cells)
	if strings.Count(text, ":") == 1 {
		text = "0:" + text
	}
	return c.duration(text)
}
