package sacct

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/jsonlist"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
)

// JSONFormat is the output of sacct --json. Its jobs become the rows that sacct -P would print.
var JSONFormat = reading.Format{
	Name: "sacct-json", About: "Slurm's sacct --json", Maps: []string{"customer", "type"},
	Detect: func(in *reading.Input) bool { return jsonStart.Match(in.Head[:min(len(in.Head), 64<<10)]) }, Read: readJSON,
}

var (
	jsonStart  = regexp.MustCompile(`\A\s*\{\s*"(jobs"|(meta|errors|warnings)"(?s:.*)"jobs")\s*:\s*\[`)
	jsonLayout = jsonlist.Layout{Key: "jobs", MaxObjectMiB: 64, Fix: "save the output of sacct -a -X -D --json again, unchanged"}
	jsonHeader = []string{
		"JobID", "JobName", "Account", "User", "Group", "Cluster", "Partition", "QOS", "State", "Reason", "Constraints", "Licenses", "Reservation",
		"Submit", "Eligible", "Start", "End", "ElapsedRaw", "TimelimitRaw", "NNodes", "ReqTRES", "AllocTRES",
	}
)

// jsonJob has the fields of a job that have kept their names from Slurm 21.08 on.
type jsonJob struct {
	JobID                                                                      jsonNumber `json:"job_id"`
	Name, Account, User, Group, Cluster, Partition, QOS, Constraints, Licenses string
	Nodes                                                                      jsonNumber `json:"allocation_nodes"`

	Array struct {
		JobID  jsonNumber `json:"job_id"`
		TaskID jsonNumber `json:"task_id"`
	}
	Het struct {
		JobID  jsonNumber `json:"job_id"`
		Offset jsonNumber `json:"job_offset"`
	}
	Reservation struct{ ID jsonNumber }
	State       struct {
		Current jsonState
		Reason  string
	}
	Time *struct{ Submission, Eligible, Start, End, Elapsed, Limit jsonNumber }
	TRES struct{ Allocated, Requested jsonTRES }
}

// A jsonNumber is a whole number's digits, or "" if it is unset or infinite. Slurm 22.05 writes a number or null;
// later releases write some as {"set": true, "infinite": false, "number": 60}.
type jsonNumber string

func (n *jsonNumber) UnmarshalJSON(text []byte) error {
	var wrapped struct {
		Set, Infinite bool
		Number        json.Number
	}
	var err error
	if text[0] == '{' {
		err = json.Unmarshal(text, &wrapped)
	} else {
		wrapped.Set, err = true, json.Unmarshal(text, &wrapped.Number)
	}
	// Slurm's marks for "no value" and "infinite" are the two largest of 32 bits, or of 64.
	value, notWhole := strconv.ParseInt(wrapped.Number.String(), 10, 64)
	if wrapped.Set && !wrapped.Infinite && notWhole == nil && value >= 0 && value != math.MaxUint32-1 && value != math.MaxUint32 {
		*n = jsonNumber(wrapped.Number)
	}
	return err
}

// aboveZero is for the fields in which 0 stands for none.
func (n jsonNumber) aboveZero() string { return strings.TrimLeft(string(n), "0") }

// A jsonState is one string up to Slurm 23.02, and later a list of the state and its flags.
type jsonState string

func (s *jsonState) UnmarshalJSON(text []byte) error {
	var words []string
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	err := json.Unmarshal(text, &words)
	if len(words) > 0 {
		*s = jsonState(words[0])
	}
	for _, flag := range []string{"REQUEUED", "REVOKED"} { // sacct -P prints these in place of the state
		if slices.Contains(words, flag) {
			*s = jsonState(flag)
		}
	}
	return err
}

type jsonTRES []struct {
	Type, Name string
	Count      jsonNumber
}

func (list jsonTRES) String() string {
	var items []string
	for _, tres := range list {
		if tres.Count != "" {
			items = append(items, strings.TrimSuffix(tres.Type+"/"+tres.Name, "/")+"="+string(tres.Count))
		}
	}
	return strings.Join(items, ",")
}

// cells returns the job's row under jsonHeader.
func (j *jsonJob) cells() []string {
	id := string(j.JobID)
	switch {
	case j.Het.JobID.aboveZero() != "":
		id = string(j.Het.JobID) + "+" + string(j.Het.Offset)
	case j.Array.JobID.aboveZero() != "" && j.Array.TaskID != "":
		id = string(j.Array.JobID) + "_" + string(j.Array.TaskID)
	}
	return []string{
		id, j.Name, j.Account, j.User, j.Group, j.Cluster, j.Partition, j.QOS, string(j.State.Current), j.State.Reason,
		j.Constraints, j.Licenses, j.Reservation.ID.aboveZero(),
		string(j.Time.Submission), j.Time.Eligible.aboveZero(), j.Time.Start.aboveZero(), j.Time.End.aboveZero(),
		string(j.Time.Elapsed), string(j.Time.Limit), j.Nodes.aboveZero(), j.TRES.Requested.String(), j.TRES.Allocated.String(),
	}
}

func readJSON(in *reading.Input, trace *reading.Builder) error {
	r, err := newReader(&reading.Table{Table: &delimited.Table{Header: jsonHeader}, In: in}, trace)
	if err != nil {
		return err
	}
	err = jsonlist.Each(in.Name, in.Text, jsonLayout, func(job *jsonJob, line int) error {
		if job.Time == nil {
			return fault.At(in.Name, line, `this job has no "time", so it is not sacct's; squeue's JSON has no finished jobs`, jsonLayout.Fix)
		}
		return trace.Step(line, r.job(job.cells(), line))
	})
	r.finish()
	return err
}
