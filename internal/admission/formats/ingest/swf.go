package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// swfFormat is the Standard Workload Format of the Parallel Workloads Archive.
var swfFormat = format{
	name: "swf", about: "the Standard Workload Format", maps: []string{"customer", "type"},
	detect: detectSWF, read: readSWF,
}

// The fields of a job that usher reads, from 0. A value of -1 is unknown.
const (
	swfJob           = 0
	swfSubmit        = 1
	swfWait          = 2
	swfRunTime       = 3
	swfAllocated     = 4
	swfRequested     = 7
	swfRequestedTime = 8
	swfMemoryKiB     = 9 // requested, per processor
	swfStatus        = 10
	swfUser          = 11
	swfGroup         = 12
	swfQueue         = 14
	swfPartition     = 15
	swfFields        = 18
)

func swfCells(line string) []string {
	job, _, _ := strings.Cut(line, ";")
	return strings.Fields(job)
}

// detectSWF looks at the first job: numbers alone, all 18 or under a header of comments.
func detectSWF(in *input) bool {
	commented := false
	for line := range bytes.Lines(in.Head) {
		if cells := swfCells(string(line)); len(cells) > 0 {
			return strings.Trim(strings.Join(cells, ""), "0123456789.-") == "" && (len(cells) >= swfFields || commented && len(cells) > 1)
		}
		commented = commented || bytes.HasPrefix(line, []byte("; "))
	}
	return commented
}

type swfReader struct {
	trace          *builder
	customer, kind swfName
	shapeColumns   []int
	summed         bool // a job that ran in parts has a line for the whole, too
	lastIsOfParts  bool // the last request so far is a sum of parts
}

var swfSummed = regexp.MustCompile(`(?im)^;\s*Preemption:\s*Double`)

// swfName makes a name such as user7 from a numbered field.
type swfName struct {
	prefix string
	field  int
}

func newSWFName(field, source string) (swfName, error) {
	prefixes, fields := []string{"user", "group", "queue", "partition"}, []int{swfUser, swfGroup, swfQueue, swfPartition}
	if source == "" {
		return swfName{}, nil
	}
	i := spelling.Index(prefixes, source)
	if i < 0 {
		return swfName{}, fault.Usage("--map "+field+" cannot be "+spelling.Quote(source)+" in an SWF log", spelling.Hint(prefixes, source))
	}
	return swfName{prefixes[i], fields[i]}, nil
}

func (n swfName) of(cells []string) string {
	if n.prefix == "" || swfUnknown(cells[n.field]) {
		return ""
	}
	return n.prefix + cells[n.field]
}

func swfUnknown(cell string) bool { return cell == "-1" || strings.TrimRight(cell, "0") == "-1." }

func readSWF(in *input, trace *builder) (err error) {
	r := &swfReader{trace: trace, summed: swfSummed.Match(in.Head)}
	if r.customer, err = newSWFName("customer", cmp.Or(in.mapping.source("customer"), "user")); err != nil {
		return err
	}
	if r.kind, err = newSWFName("type", in.mapping.source("type")); err != nil {
		return err
	}
	r.shapeColumns = []int{swfAllocated, swfRequested, swfMemoryKiB, r.customer.field, cmp.Or(r.kind.field, swfAllocated)}
	return delimited.EachLine(in.Name, in.Text, 0, func(row string, line int) error {
		return trace.step(line, r.job(swfCells(row), line))
	})
}

func (r *swfReader) job(cells []string, line int) (err error) {
	if len(cells) == 0 {
		return nil
	}
	if len(cells) < swfFields {
		return fault.Usage(fmt.Sprintf("the job has %s, not %d", spelling.Counted(len(cells), "field"), swfFields), "complete the line, or start a comment with ;")
	}
	isPart := slices.Contains([]string{"2", "3", "4"}, cells[swfStatus])
	if last := r.trace.rows - 1; last >= 0 && r.trace.at(last).id == cells[swfJob] && (isPart || r.lastIsOfParts) || isPart && r.summed {
		return r.furtherPart(cells, isPart)
	}
	if reason := swfSkip(cells); reason != "" {
		r.trace.skip(reason)
		return nil
	}
	e := entry{id: cells[swfJob], line: line}
	if e.arrival, err = units.Duration(cells[swfSubmit]); err != nil {
		return about("submit time", err)
	}
	if e.lifetime, err = units.Duration(cells[swfRunTime]); err != nil {
		return about("run time", err)
	}
	if !swfUnknown(cells[swfRequestedTime]) {
		if e.declared, err = units.Duration(cells[swfRequestedTime]); err != nil {
			return about("requested time", err)
		}
	}
	if wait, err := units.Duration(cells[swfWait]); err == nil { // some logs have negative ones besides -1
		e.startedAfter(wait)
	}
	if e.shape, err = r.trace.shapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	r.lastIsOfParts = isPart
	return r.trace.add(e)
}

// furtherPart takes another line of a job that was checkpointed or swapped out. The job runs
// for the time on its summary line or, where it has none, for the sum of its parts.
func (r *swfReader) furtherPart(cells []string, isPart bool) error {
	r.trace.skip("part of a checkpointed job")
	if !r.lastIsOfParts || swfUnknown(cells[swfRunTime]) {
		return nil
	}
	job := r.trace.at(r.trace.rows - 1)
	ran, err := units.Duration(cells[swfRunTime])
	if r.lastIsOfParts = isPart; isPart {
		ran = min(ran+job.lifetime, units.MaxTime)
	}
	job.lifetime = ran
	return about("run time", err)
}

func swfSkip(cells []string) string {
	switch status := cells[swfStatus]; {
	case swfUnknown(cells[swfRunTime]) || status == "5" && cells[swfRunTime] == "0":
		return neverRan
	case swfUnknown(cells[swfSubmit]):
		return "no submit time"
	case swfProcessors(cells) == "":
		return "no processors"
	}
	return ""
}

func swfProcessors(cells []string) string {
	for _, cell := range []string{cells[swfAllocated], cells[swfRequested]} {
		if !swfUnknown(cell) && cell != "0" {
			return cell
		}
	}
	return ""
}

// ask makes a job one copy for each processor, so that it fits nodes of any size.
func (r *swfReader) ask(cells []string) (a ask, err error) {
	a = ask{typeName: r.kind.of(cells), customer: r.customer.of(cells)}
	if a.count, err = units.Count(swfProcessors(cells), cluster.MaxCount); err != nil {
		return a, about("processors", err)
	}
	if err := r.trace.want(&a, "cpu", cluster.Unit); err != nil || swfUnknown(cells[swfMemoryKiB]) {
		return a, err
	}
	if r.trace.cluster == nil { // few logs give it for every job, and it would split the types
		r.trace.notice("requested memory is left out; to keep it, give a --cluster that has memory")
		return a, nil
	}
	memory, err := units.Amount("memory", cells[swfMemoryKiB]+"Ki", units.Up)
	if err != nil {
		return a, about("requested memory", err)
	}
	return a, r.trace.want(&a, "memory", memory)
}
