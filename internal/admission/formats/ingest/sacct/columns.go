package sacct

import (
	"slices"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

type columns struct {
	id, state, submit, eligible, start, end, elapsed, limit, nodeList *reading.Column
	nodes, cpus, memory, allocTRES, reqTRES, gres                     *reading.Column
	customer, kind, partition, cluster, user, name                    *reading.Column

	constraints, reason, qos, licenses, reservation *reading.Column

	shapeColumns, freeText []int
}

func findColumns(t *reading.Table) (columns, error) {
	// first returns the column with the first of the headings that the file has.
	first := func(headings ...string) *reading.Column {
		for _, heading := range headings {
			if i := spelling.Index(t.Header, heading); i >= 0 && heading != "" {
				return &reading.Column{Field: heading, Index: i, Mark: notation.Point}
			}
		}
		return &reading.Column{Index: -1}
	}
	c := columns{
		id: first("JobID", "JobIDRaw"), state: first("State"), nodeList: first("NodeList"),
		submit: first("Submit", "Eligible", "Start"), start: first("Start"), end: first("End"),
		elapsed: first("ElapsedRaw", "Elapsed"), limit: first("Timelimit", "TimelimitRaw"),
		nodes: first("NNodes", "AllocNodes", "ReqNodes"), cpus: first("AllocCPUS", "NCPUS", "ReqCPUS"), memory: first("ReqMem"),
		allocTRES: first("AllocTRES"), reqTRES: first("ReqTRES"), gres: first("AllocGRES", "ReqGRES"),
		customer: first("Account", "Group", "User"), kind: first(), cluster: first("Cluster"), eligible: first("Eligible"), partition: first("Partition"),
		user: first("User", "UID"), name: first("JobName"),
		constraints: first("Constraints"), reason: first("Reason"), qos: first("QOS"), licenses: first("Licenses"), reservation: first("Reservation"),
	}
	c.limit.Unit = "m" // of TimelimitRaw
	// These are whole numbers, so 3.600 comes from a spreadsheet, and may be either.
	c.elapsed.Mark, c.limit.Mark = t.In.Decimal, t.In.Decimal
	for _, e := range t.In.Mapping {
		chosen := first(e.Source)
		if !chosen.Present() {
			return c, fault.At(t.In.Name, t.Line, "no column is called "+spelling.Quote(e.Source)+", as --map "+e.Field+" says", spelling.Hint(t.Header, e.Source))
		}
		if spelling.Fold(e.Field) == "type" {
			c.kind = chosen
		} else {
			c.customer = chosen
		}
	}
	for _, shaping := range []*reading.Column{c.nodes, c.cpus, c.memory, c.allocTRES, c.reqTRES, c.gres, c.customer, c.kind, c.partition, c.constraints} {
		if shaping.Present() {
			c.shapeColumns = append(c.shapeColumns, shaping.Index)
		}
	}
	for _, heading := range freeText {
		if text := first(heading); text.Present() {
			c.freeText = append(c.freeText, text.Index)
		}
	}
	slices.Sort(c.freeText)
	if missing := c.missing(); missing != "" {
		return c, fault.At(t.In.Name, t.Line, "missing column "+missing, "export with "+ExportCommand+"; for other CSV, use --from csv")
	}
	return c, nil
}

func (c *columns) missing() string {
	switch {
	case !c.id.Present():
		return "JobID"
	case !c.submit.Present():
		return "Submit"
	case !c.elapsed.Present() && (!c.start.Present() || !c.end.Present()):
		return "Elapsed (or Start and End)"
	case !c.cpus.Present() && !c.allocTRES.Present() && !c.reqTRES.Present():
		return "AllocTRES (or NCPUS)"
	}
	return ""
}
