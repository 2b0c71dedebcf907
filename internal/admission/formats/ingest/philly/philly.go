// Package philly reads the job log of Microsoft's public trace of its Philly GPU clusters.
package philly

import (
	"bytes"
	"cmp"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/jsonlist"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Format is the file cluster_job_log.
var Format = reading.Format{
	Name: "philly", About: "cluster_job_log of Microsoft's Philly trace", Maps: []string{"customer"},
	Detect: func(in *reading.Input) bool {
		return bytes.HasPrefix(bytes.TrimSpace(in.Head), []byte("[")) && bytes.Contains(in.Head, []byte(`"attempts"`))
	},
	Read: read,
}

var layout = jsonlist.Layout{Key: "jobs", MaxObjectMiB: 16, Fix: "give the trace's cluster_job_log, unchanged"}

type job struct {
	JobID, VC, User string
	Submitted       string `json:"submitted_time"`
	Attempts        []attempt
}

type attempt struct {
	Start   string                    `json:"start_time"`
	End     string                    `json:"end_time"`
	Servers []struct{ GPUs []string } `json:"detail"`
}

type reader struct {
	trace    *reading.Builder
	calendar notation.Calendar
	runs     reading.Runs
	byUser   bool
}

func read(in *reading.Input, trace *reading.Builder) error {
	customer := cmp.Or(in.Mapping.Source("customer"), "vc")
	if customer != "vc" && customer != "user" {
		return fault.Usage("--map customer cannot be "+spelling.Quote(customer)+" in this trace", "use vc or user")
	}
	r := &reader{trace: trace, calendar: notation.Calendar{Zone: in.Zone}, runs: reading.NewRuns(), byUser: customer == "user"}
	trace.Dated = true
	return jsonlist.Each(in.Name, in.Text, layout, func(j *job, line int) error { return trace.Step(line, r.job(j, line)) })
}

func unset(text string) bool { return text == "" || text == "None" }

// job makes a request of each attempt. The first arrives with the job, and each later one when the one before ends.
func (r *reader) job(j *job, line int) error {
	if len(j.Attempts) == 0 {
		r.trace.Skip(reading.NeverRan)
	}
	a, since := reading.Ask{Customer: j.VC, Spread: cluster.ByNode, Ran: true}, j.Submitted
	if r.byUser {
		a.Customer = j.User
	}
	for i, run := range j.Attempts {
		if unset(run.Start) || unset(run.End) && i < len(j.Attempts)-1 || len(run.Servers) == 0 {
			r.trace.Skip("an attempt with no times or no GPUs")
			if !unset(run.End) {
				since = run.End
			}
			continue
		}
		e := reading.Entry{ID: j.JobID, Line: line}
		r.trace.Label(&e, reading.Labels{User: j.User})
		if err := r.trace.Step(line, r.attempt(e, a, since, run)); err != nil {
			return err
		}
		since = run.End
	}
	return nil
}

func (r *reader) attempt(e reading.Entry, a reading.Ask, since string, run attempt) error {
	arrival, err := r.calendar.Instant(since)
	if err != nil {
		return reading.About("submitted_time", err)
	}
	start, err := r.calendar.InstantFrom(arrival, run.Start)
	if err != nil {
		return reading.About("start_time", err)
	}
	e.Arrival, e.Lifetime = cluster.Millis(arrival), reading.StillRunning
	r.trace.Started(&e, cluster.Millis(start))
	if unset(run.End) {
		r.trace.Notice("jobs that were still running hold their room to the end of the trace")
	} else if end, err := r.calendar.InstantFrom(start, run.End); err != nil {
		return reading.About("end_time", err)
	} else if end < start {
		return reading.Impossible("an attempt ends before it starts", "check --timezone")
	} else {
		e.Lifetime = cluster.Millis(end - start)
	}
	nodes := make([]cluster.Vector, len(run.Servers))
	for i, server := range run.Servers {
		var node reading.Ask
		err = cmp.Or(err, r.trace.Want(&node, "gpu", cluster.Amount(len(server.GPUs))*cluster.Unit))
		nodes[i] = node.Demand
	}
	if err == nil {
		e.Shape, err = r.trace.ShapeOfNodes(a, nodes)
	}
	if err != nil {
		return err
	}
	return r.runs.Add(r.trace, e, run.Start)
}
