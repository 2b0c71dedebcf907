// Package pbs reads the accounting logs of PBS Professional, OpenPBS and Torque.
package pbs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
)

// Format is a log from server_priv/accounting, or several joined.
var Format = reading.Format{
	Name: "pbs", Aliases: []string{"torque", "openpbs"}, About: "PBS's or Torque's accounting logs", Maps: []string{"customer", "type"},
	Detect: func(in *reading.Input) bool { return recordStart.Match(in.Head[:min(len(in.Head), 4096)]) }, Read: read,
}

var recordStart = regexp.MustCompile(`\A\s*\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];[^;]*;[^;\n]*(\n|\z|=)`)

// A record is the KEY=VALUE fields of one line.
type record map[string]string

// parseRecord keeps a value in quotes whole, spaces and all.
func parseRecord(text string) record {
	fields := record{}
	for text != "" {
		field, rest, _ := strings.Cut(text, " ")
		key, value, isField := strings.Cut(field, "=")
		if isField && strings.HasPrefix(value, `"`) {
			value, rest, _ = strings.Cut(text[len(key)+len(`="`):], `"`)
		}
		if _, repeated := fields[key]; isField && !repeated {
			fields[key] = value
		}
		text = rest
	}
	return fields
}

type reader struct {
	trace                *reading.Builder
	runs                 reading.Runs
	customerKey, typeKey string
	started              map[string]reading.Entry  // the jobs that have no record of their end yet
	requeuedAt           map[string]cluster.Millis // when a job's last run was given up
	latest               cluster.Millis
}

func read(in *reading.Input, trace *reading.Builder) error {
	r := &reader{
		trace: trace, runs: reading.NewRuns(), customerKey: in.Mapping.Source("customer"), typeKey: in.Mapping.Source("type"),
		started: map[string]reading.Entry{}, requeuedAt: map[string]cluster.Millis{},
	}
	trace.Dated = true
	err := delimited.EachLine(in.Name, in.Text, 0, func(text string, line int) error {
		return trace.Step(line, r.record(strings.TrimSpace(text), line))
	})
	if err != nil {
		return err
	}
	return r.addRunning()
}

// record reads a job's start (S), its end (E), or the end of a run that is to be repeated (R).
func (r *reader) record(text string, line int) error {
	parts := strings.SplitN(text, ";", 4)
	switch {
	case text == "":
		return nil
	case len(parts) < 4:
		return fault.Usage("the line is not DATE;TYPE;ID;FIELDS", "give the logs in server_priv/accounting, unchanged")
	case parts[1] != "S" && parts[1] != "E" && parts[1] != "R":
		return nil
	}
	kind, id, fields := parts[1], parts[2], parseRecord(parts[3])
	if kind != "S" {
		delete(r.started, id)
	}
	if reason := notARun(kind, id, fields); reason != "" {
		if kind == "E" {
			r.trace.Skip(reason)
		}
		return nil
	}
	e := reading.Entry{ID: id, Line: line}
	err := r.times(kind, fields, &e)
	if err == nil {
		e.Shape, err = r.shape(fields)
	}
	if err != nil {
		return err
	}
	r.trace.Label(&e, reading.Labels{
		User: fields["user"], JobName: fields["jobname"], Partition: fields["queue"], QOS: fields["Resource_List.qos"],
	})
	switch kind {
	case "S":
		e.ID = strings.Clone(id)
		r.started[e.ID] = e
		return nil
	case "R":
		r.requeuedAt[strings.Clone(id)] = e.Arrival + e.Wait + e.Lifetime
		r.trace.Unmodelled(&e, "preemption or requeueing")
	}
	return r.runs.Add(r.trace, e, fields["start"])
}

func notARun(kind, id string, fields record) string {
	switch {
	case strings.Contains(id, "[]"):
		return "an array as a whole"
	case strings.Trim(fields["start"], "0") == "", kind == "R" && fields["end"] == "":
		return reading.NeverRan
	}
	return ""
}

func (r *reader) times(kind string, fields record, e *reading.Entry) (err error) {
	seconds := func(key string) cluster.Millis {
		if fields[key] == "" || err != nil {
			return 0
		}
		var value cluster.Millis
		value, err = units.Duration(fields[key])
		err = reading.About(key, err)
		return value
	}
	start, end := seconds("start"), seconds("end")
	// etime is when the job became eligible, after any hold or dependency.
	e.Arrival = cmp.Or(seconds("etime"), seconds("qtime"), seconds("ctime"), start)
	if again := r.requeuedAt[e.ID]; again <= start {
		e.Arrival = max(e.Arrival, again)
	}
	e.Declared, e.Lifetime, r.latest = seconds("Resource_List.walltime"), end-start, max(r.latest, start, end)
	r.trace.Started(e, start)
	if err == nil && kind != "S" && end < start {
		return reading.Impossible("the job ends before it starts, or has no end", "correct or remove the record")
	}
	return err
}

// addRunning adds the jobs that had not ended, for the time that they had run, within their limits.
func (r *reader) addRunning() error {
	for _, e := range slices.SortedFunc(maps.Values(r.started), func(x, y reading.Entry) int { return x.Line - y.Line }) {
		r.trace.Notice("jobs that were still running are replayed for the time that they had run")
		e.Lifetime = max(r.latest-e.Arrival-e.Wait, 0)
		if e.Declared > 0 {
			e.Lifetime = min(e.Lifetime, e.Declared)
		}
		if err := r.trace.Step(e.Line, r.runs.Add(r.trace, e, "running")); err != nil {
			return err
		}
	}
	return nil
}
