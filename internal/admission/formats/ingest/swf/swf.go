// Package swf reads the Standard Workload Format of the Parallel Workloads Archive.
package swf

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// Format is the Standard Workload Format of the Parallel Workloads Archive.
var Format = reading.Format{
	Name: "swf", About: "the Standard Workload Format", Maps: []string{"customer", "type"},
	Detect: detect, Read: read,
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
	swfExecutable    = 13
	swfQueue         = 14
	swfPartition     = 15
	swfFields        = 18
)

func swfCells(line string) []string {
	job, _, _ := strings.Cut(line, ";")
	return strings.Fields(job)
}

// detect looks at the first job: numbers alone, all 18 or under a header of comments.
func detect(in *reading.Input) bool {
	commented := false
	for line := range bytes.Lines(in.Head) {
		if cells := swfCells(string(line)); len(cells) > 0 {
			return strings.Trim(strings.Join(cells, ""), "0123456789.-") == "" && (len(cells) >= swfFields || commented && len(cells) > 1)
		}
		commented = commented || bytes.HasPrefix(line, []byte("; "))
	}
	return commented
}

type reader struct {
	trace          *reading.Builder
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

func read(in *reading.Input, trace *reading.Builder) (err error) {
	r := &reader{trace: trace, summed: swfSummed.Match(in.Head)}
	if r.customer, err = newSWFName("customer", cmp.Or(in.Mapping.Source("customer"), "user")); err != nil {
		return err
	}
	if r.kind, err = newSWFName("type", in.Mapping.Source("type")); err != nil {
		return err
	}
	r.shapeColumns = []int{swfAllocated, swfRequested, swfMemoryKiB, r.customer.field, cmp.Or(r.kind.field, swfAllocated)}
	return delimited.EachLine(in.Name, in.Text, 0, func(row string, line int) error {
		return trace.Step(line, r.job(swfCells(row), line))
	})
}

func (r *reader) job(cells []string, line int) (err error) {
	if len(cells) == 0 {
		return nil
	}
	if len(cells) < swfFields {
		return fault.Usage(fmt.Sprintf("the job has %s, not %d", spelling.Counted(len(cells), "field"), swfFields), "complete the line, or start a comment with ;")
	}
	isPart := slices.Contains([]string{"2", "3", "4"}, cells[swfStatus])
	if last := r.trace.Rows - 1; last >= 0 && r.trace.At(last).ID == cells[swfJob] && (isPart || r.lastIsOfParts) || isPart && r.summed {
		return r.furtherPart(cells, isPart)
	}
	if reason := swfSkip(cells); reason != "" {
		r.trace.Skip(reason)
		return nil
	}
	e := reading.Entry{ID: cells[swfJob], Line: line}
	if e.Arrival, err = units.Duration(cells[swfSubmit]); err != nil {
		return reading.About("submit time", err)
	}
	if e.Lifetime, err = units.Duration(cells[swfRunTime]); err != nil {
		return reading.About("run time", err)
	}
	if !swfUnknown(cells[swfRequestedTime]) {
		if e.Declared, err = units.Duration(cells[swfRequestedTime]); err != nil {
			return reading.About("requested time", err)
		}
	}
	if wait, err := units.Duration(cells[swfWait]); err == nil { // some logs have negative ones besides -1
		e.Wait, e.HasWait = wait, true
	}
	if e.Shape, err = r.trace.ShapeOf(cells, r.shapeColumns, r.ask); err != nil {
		return err
	}
	r.trace.Label(&e, reading.Labels{
		User: swfName{"user", swfUser}.of(cells), JobName: swfName{"executable", swfExecutable}.of(cells),
		Partition: swfName{"partition", swfPartition}.of(cells), QOS: swfName{"queue", swfQueue}.of(cells),
	})
	r.lastIsOfParts = isPart
	return r.trace.Add(e)
}

// furtherPart takes another line of a job that was checkpointed or swapped out. The job runs
// for the time on its summary line or, where it has none, for the sum of its parts.
func (r *reader) furtherPart(cells []string, isPart bool) error {
	r.trace.Skip("part of a checkpointed job")
	if !r.lastIsOfParts || swfUnknown(cells[swfRunTime]) {
		return nil
	}
	job := r.trace.At(r.trace.Rows - 1)
	ran, err := units.Duration(cells[swfRunTime])
	if r.lastIsOfParts = isPart; isPart {
		ran = min(ran+job.Lifetime, units.MaxTime)
	}
	job.Lifetime = ran
	return reading.About("run time", err)
}

func swfSkip(cells []string) string {
	switch status := cells[swfStatus]; {
	case swfUnknown(cells[swfRunTime]) || status == "5" && cells[swfRunTime] == "0":
		return reading.NeverRan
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
func (r *reader) ask(cells []string) (a reading.Ask, err error) {
	a = reading.Ask{TypeName: r.kind.of(cells), Customer: r.customer.of(cells)}
	if a.Count, err = units.Count(swfProcessors(cells), cluster.MaxCount); err != nil {
		return a, reading.About("processors", err)
	}
	if err := r.trace.Want(&a, "cpu", cluster.Unit); err != nil || swfUnknown(cells[swfMemoryKiB]) {
		return a, err
	}
	if r.trace.Cluster == nil { // few logs give it for every job, and it would split the types
		r.trace.Notice("requested memory is left out; to keep it, give a --cluster that has memory")
		return a, nil
	}
	memory, err := units.Amount("memory", cells[swfMemoryKiB]+"Ki", units.Up)
	if err != nil {
		return a, reading.About("requested memory", err)
	}
	return a, r.trace.Want(&a, "memory", memory)
}
