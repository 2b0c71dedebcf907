package sacct

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/spelling"
)

// noteGaps records what, other than room, held a job back or cut it short.
func (r *reader) noteGaps(cells []string, e *reading.Entry) {
	reason, state, constraints := r.reason.Cell(cells), strings.ToUpper(r.state.Cell(cells)), r.constraints.Cell(cells)
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(reason, prefix) })
	}
	// Slurm keeps the last reason for which a job waited. Without it, any QOS but the default may have had limits.
	qos := r.qos.Cell(cells)
	for _, gap := range [...]struct {
		applies bool
		name    string
	}{
		{reason == "Licenses" || r.licenses.Cell(cells) != "" || strings.Contains(r.allocTRES.Cell(cells), "license/"), "licences"},
		{hasPrefix("QOS", "Assoc", "Max", "Account") || !r.reason.Present() && qos != "" && qos != "normal", "the limits of a QOS or an account"},
		{hasPrefix("Reservation") || r.reservation.Cell(cells) != "", "reservations"},
		{hasPrefix("ReqNodeNotAvail", "NodeDown", "Partition", "Nodes required"), "nodes that were not available"},
		{!r.eligible.Present() && hasPrefix("Dependency", "BeginTime", "JobHeld", "JobArrayTaskLimit"), "holds and dependencies"},
		{state == "PREEMPTED" || state == "REQUEUED" || state == "NODE_FAIL", "preemption or requeueing"},
		{strings.ContainsAny(constraints, "*["), "features that only some of a job's nodes need, or that all must share"},
	} {
		if gap.applies {
			r.trace.Unmodelled(e, gap.name)
		}
	}
}

// noteMissingColumns says what the jobs may have asked for that the export does not show.
func (r *reader) noteMissingColumns() {
	trace, hasTRES := r.trace, r.allocTRES.Present() || r.reqTRES.Present()
	if !hasTRES && !r.nodes.Present() {
		trace.Notice("no column gives the number of nodes, so each job must fit on one; export AllocTRES or NNodes")
	}
	if !hasTRES && !r.memory.Present() {
		trace.Notice("no column gives memory, so jobs are replayed with none; export AllocTRES or ReqMem")
	}
	if !r.sawGPU && trace.Cluster != nil && spelling.Index(trace.Resources, "gpu") >= 0 {
		trace.Notice("no job shows a GPU, though the cluster has some; export AllocTRES, and check that Slurm's AccountingStorageTRES lists gres/gpu")
	}
	var unseen, headings []string
	for _, c := range []struct {
		column         *reading.Column
		heading, shows string
	}{
		{r.eligible, "Eligible", "holds and dependencies"}, {r.constraints, "Constraints", "node features"}, {r.reason, "Reason", "licences and QOS limits"},
	} {
		if !c.column.Present() {
			unseen, headings = append(unseen, c.shows), append(headings, c.heading)
		}
	}
	if unseen != nil {
		trace.Unseen = strings.Join(unseen, ", ") + " (export " + strings.Join(headings, ",") + " too)"
	}
}
