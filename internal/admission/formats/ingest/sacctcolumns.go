package ingest

import (
	"slices"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

type sacctColumns struct {
	id, state, submit, eligible, start, end, elapsed, limit, nodeList *column
	nodes, cpus, memory, allocTRES, reqTRES, gres                     *column
	customer, kind, partition, cluster                                *column

	shapeColumns, freeText []int
}

func findSacctColumns(t *table) (sacctColumns, error) {
	// first returns the column with the first of the headings that the file has.
	first := func(headings ...string) *column {
		for _, heading := range headings {
			if i := spelling.Index(t.Header, heading); i >= 0 && heading != "" {
				return &column{field: heading, index: i, mark: notation.Point}
			}
		}
		return &column{index: -1}
	}
	c := sacctColumns{
		id: first("JobID", "JobIDRaw"), state: first("State"), nodeList: first("NodeList"),
		submit: first("Submit", "Eligible", "Start"), start: first("Start"), end: first("End"),
		elapsed: first("ElapsedRaw", "Elapsed"), limit: first("Timelimit", "TimelimitRaw"),
		nodes: first("NNodes", "AllocNodes", "ReqNodes"), cpus: first("AllocCPUS", "NCPUS", "ReqCPUS"), memory: first("ReqMem"),
		allocTRES: first("AllocTRES"), reqTRES: first("ReqTRES"), gres: first("AllocGRES", "ReqGRES"),
		customer: first("Account", "Group", "User"), kind: first(), cluster: first("Cluster"), eligible: first("Eligible"), partition: first("Partition"),
	}
	c.limit.unit = "m" // of TimelimitRaw
	// These are whole numbers, so 3.600 comes from a spreadsheet, and may be either.
	c.elapsed.mark, c.limit.mark = t.in.Decimal, t.in.Decimal
	for _, e := range t.in.mapping {
		chosen := first(e.source)
		if !chosen.present() {
			return c, fault.At(t.in.Name, t.Line, "no column is called "+spelling.Quote(e.source)+", as --map "+e.field+" says", spelling.Hint(t.Header, e.source))
		}
		if spelling.Fold(e.field) == "type" {
			c.kind = chosen
		} else {
			c.customer = chosen
		}
	}
	for _, shaping := range []*column{c.nodes, c.cpus, c.memory, c.allocTRES, c.reqTRES, c.gres, c.customer, c.kind, c.partition} {
		if shaping.present() {
			c.shapeColumns = append(c.shapeColumns, shaping.index)
		}
	}
	for _, heading := range sacctFreeText {
		if text := first(heading); text.present() {
			c.freeText = append(c.freeText, text.index)
		}
	}
	slices.Sort(c.freeText)
	if missing := c.missing(); missing != "" {
		return c, fault.At(t.in.Name, t.Line, "missing column "+missing, "export with "+sacctCommand+"; for other CSV, use --from csv")
	}
	return c, nil
}

func (c *sacctColumns) missing() string {
	switch {
	case !c.id.present():
		return "JobID"
	case !c.submit.present():
		return "Submit"
	case !c.elapsed.present() && (!c.start.present() || !c.end.present()):
		return "Elapsed (or Start and End)"
	case !c.cpus.present() && !c.allocTRES.present() && !c.reqTRES.present():
		return "AllocTRES (or NCPUS)"
	}
	return ""
}
