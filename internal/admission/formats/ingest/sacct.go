package ingest

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// sacctFormat is the output of Slurm's sacct -P or -p.
var sacctFormat = format{
	name: "sacct", aliases: []string{"slurm"}, about: "Slurm's sacct -P", maps: []string{"customer", "type"},
	detect: detectSacct, read: readSacct,
}

const jobStep = "job step"

const sacctCommand = "sacct -a -X -D -P -S START --format=JobID,Account,Partition,State,Submit,Start,End,Elapsed,Timelimit,AllocTRES"

var (
	sacctHeadings = []string{
		"JobID", "JobIDRaw", "JobName", "Account", "User", "Partition", "State", "Submit", "Start", "End",
		"Elapsed", "ElapsedRaw", "Timelimit", "NNodes", "NCPUS", "AllocCPUS", "ReqMem", "ReqTRES", "AllocTRES",
	}
	sacctJobLine  = regexp.MustCompile(`\A\s*\d[\w.+\[\]-]*\|(.*\|)?\d{4}-\d\d-\d\dT\d\d:`)
	sacctInColumn = regexp.MustCompile(`(?im)\bJobID.*\n-+ -+`)
	// This finds the text of --delimiter.
	sacctDelimiter = regexp.MustCompile(`(?i)\bJobID(?:Raw)?([^\w\s"]+)[a-z]|[a-z]([^\w\s"]+)JobID(?:Raw)?\s*$`)
)

func detectSacct(in *input) bool {
	if in.mapping.source("arrival") != "" {
		return false
	}
	t := openSacctTable(in)
	if spelling.Index(t.Header, "arrival") >= 0 {
		return false
	}
	return spelling.Index(t.Header, "JobID") >= 0 || spelling.Index(t.Header, "JobIDRaw") >= 0 ||
		sacctJobLine.Match(in.Head) || sacctInColumn.Match(in.Head[:min(len(in.Head), 4096)])
}

// openSacctTable allows for --delimiter, and for sacct's never quoting a field.
func openSacctTable(in *input) *table {
	t := openTable(in, sacctHeadings)
	if bytes.HasPrefix(in.Head[t.Offset:], []byte{'"'}) { // only a spreadsheet quotes a job id
		return t
	}
	if t.Delimiter == '|' {
		t.Plain = "|"
	}
	first, _, _ := bytes.Cut(in.Head, []byte{'\n'})
	match := sacctDelimiter.FindSubmatch(first)
	if match == nil {
		return t
	}
	delimiter := string(match[1]) + string(match[2])
	header := strings.Split(strings.TrimSpace(string(first)), delimiter)
	known := slices.DeleteFunc(slices.Clone(sacctHeadings), func(heading string) bool { return spelling.Index(header, heading) < 0 })
	if delimiter != "," && delimiter != ";" && len(known) >= 3 && len(in.Columns) == 0 && len(first) < len(in.Head) {
		t.Plain, t.Header, t.Matches, t.Line, t.Offset = delimiter, header, len(known), 1, len(first)+1
	}
	return t
}

type sacctReader struct {
	sacctColumns
	trace    *builder
	table    *table
	calendar notation.Calendar
	runs     runs

	firstCluster string
	sawGPU       bool
}

func readSacct(in *input, trace *builder) error {
	t := openSacctTable(in)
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
	r := &sacctReader{sacctColumns: columns, trace: trace, table: t, runs: newRuns()}
	trace.dated = true
	r.calendar = t.calendar(t.Sample(), r.submit.index, r.start.index, r.end.index)
	err = t.Rows(func(cells []string, line int) error { return trace.step(line, r.job(cells, line)) })
	if err == nil && trace.rows == 0 && len(trace.summary.Skipped) == 1 && trace.summary.Skipped[0].Reason == jobStep {
		return fault.At(in.Name, 0, "every JobID has a point, and so is a job step", "export with -X, and keep other programs from turning 1001 into 1001.0")
	}
	trace.noteClocks(&r.calendar, !r.elapsed.present())
	r.noteMissingColumns()
	return err
}

// noteMissingColumns says what the jobs may have asked for that the export does not show.
func (r *sacctReader) noteMissingColumns() {
	trace, hasTRES := r.trace, r.allocTRES.present() || r.reqTRES.present()
	if !hasTRES && !r.nodes.present() {
		trace.notice("no column gives the number of nodes, so each job must fit on one; export AllocTRES or NNodes")
	}
	if !hasTRES && !r.memory.present() {
		trace.notice("no column gives memory, so jobs are replayed with none; export AllocTRES or ReqMem")
	}
	if !r.sawGPU && trace.cluster != nil && spelling.Index(trace.resources, "gpu") >= 0 {
		trace.notice("no job shows a GPU, though the cluster has some; export AllocTRES, and check that Slurm's AccountingStorageTRES lists gres/gpu")
	}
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
	if err := r.times(cells, &e); err != nil {
		return err
	}
	if e.shape, err = r.trace.shapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	if strings.Contains(e.id, "+") {
		r.trace.notice("the components of a heterogeneous job are replayed as separate requests")
	}
	if name := r.cluster.cell(cells); r.firstCluster == "" {
		r.firstCluster = strings.Clone(name)
	} else if name != r.firstCluster {
		r.trace.notice("the jobs of several clusters are replayed on one; to keep them apart, export each with sacct -M NAME")
	}
	// A requeued or resized job keeps its id.
	return r.runs.add(r.trace, e, r.submit.cell(cells)+"|"+r.start.cell(cells))
}

func sacctUnset(cell string) bool {
	return cell == "" || strings.EqualFold(cell, "Unknown") || strings.EqualFold(cell, "None")
}

func (r *sacctReader) notAJob(cells []string) string {
	id, state := r.id.cell(cells), strings.ToUpper(r.state.cell(cells))
	tookNoTime := strings.Trim(cmp.Or(r.elapsed.cell(cells), "?"), "0:") == "" || r.start.present() && r.start.cell(cells) == r.end.cell(cells)
	// Older versions give a start to a job that was dropped while it waited.
	dropped := tookNoTime && r.allocTRES.cell(cells) == "" &&
		(strings.HasPrefix(state, "CANCELLED") || state == "DEADLINE" || strings.Trim(r.cpus.cell(cells), "0") == "" && r.reqTRES.cell(cells) == "")
	switch {
	case strings.Contains(id, "."):
		return jobStep
	case state == "REVOKED":
		return "ran on another cluster"
	case state == "PENDING", dropped, r.start.present() && sacctUnset(r.start.cell(cells)), r.nodeList.cell(cells) == "None assigned",
		strings.Contains(id, "["): // the tasks of an array that have not started
		return neverRan
	case strings.EqualFold(r.elapsed.cell(cells), "INVALID"):
		return "invalid Elapsed"
	}
	return ""
}
