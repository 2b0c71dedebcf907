package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page"
)

// StatusHours is how far back Status compares the policy with admit-all.
const StatusHours = 7 * 24

// Status shows the service at a glance, from an overview of StatusHours.
func Status(o view.Overview) string {
	s := o.Status
	lines := []string{
		fmt.Sprintf("%d running and %d waiting, paying %s an hour. %d of %d nodes are open.", s.Running, s.Waiting, number(s.RevenuePerHour), s.OpenNodes, s.Nodes),
	}
	lines = append(lines, troubledNodes(&s)...)
	mode := "fixed"
	switch {
	case s.Pinned:
		mode = "pinned"
	case s.Learning:
		mode = "learning"
	}
	lines = append(lines, fmt.Sprintf("The policy is version %d (%s). The ledger is at position %d.", s.PolicyVersion, mode, s.Position))
	if s.Shadow && s.Mirrored {
		lines = append(lines, "In shadow mode: the scheduler alone decides.")
	} else if s.Shadow {
		lines = append(lines, "In shadow mode: all that fits is admitted.")
	}
	lines = append(lines, comparison(&o))
	if t := s.Training; t.LastOutcome != "" {
		lines = append(lines, fmt.Sprintf("Trainings: %d adopted, %d discarded, %d failed. The last, %s: %s", t.Adopted, t.Discarded, t.Failed, moment(t.LastAt), t.LastOutcome))
	}
	if s.Training.Running {
		lines = append(lines, "It is training now.")
	}
	table := page.Table{Columns: append(textColumns("Resource"), page.Column{Title: "Used"}, page.Column{Title: "Capacity"}, page.Column{Title: "Full"})}
	for _, resource := range slices.Sorted(maps.Keys(s.Capacity)) {
		used, capacity, share := s.Used[resource].Float(), s.Capacity[resource].Float(), "-"
		if capacity > 0 {
			share = percent(used / capacity)
		}
		table.Rows = append(table.Rows, []string{resource, number(used), number(capacity), share})
	}
	return Lines(lines...) + "\n" + page.TableText(table) + promises(&o)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// comparison is empty while no request has come.
func comparison(o *view.Overview) string {
	var requests, byPolicy, byAdmitAll int64
	for _, t := range o.Types {
		requests, byPolicy, byAdmitAll = requests+t.Requests, byPolicy+t.PolicyRejected, byAdmitAll+t.AdmitAllRejected
	}
	if requests == 0 {
		return ""
	}
	policy := fmt.Sprintf("earned %.2f and rejected %d", floats.Sum(o.PolicyRevenue), byPolicy)
	admitAll := fmt.Sprintf("earned %.2f and rejected %d", floats.Sum(o.AdmitAllRevenue), byAdmitAll)
	if o.Status.Shadow {
		return fmt.Sprintf("In the last week admit-all %s of %d; the policy would have %s.", admitAll, requests, policy)
	}
	return fmt.Sprintf("In the last week the policy %s of %d; admit-all would have %s.", policy, requests, admitAll)
}

// promises shows those that are nearest their limits, or furthest over them.
func promises(o *view.Overview) string {
	const mostRows = 10
	if len(o.Promises) == 0 {
		return ""
	}
	rejected := "Rejected"
	if o.Status.Shadow {
		rejected = "Would reject"
	}
	table := page.Table{Columns: append(textColumns("Promise to", "Window"),
		page.Column{Title: "At most"}, page.Column{Title: rejected}, page.Column{Title: "Requests"}, page.Column{Title: "Kept", IsText: true})}
	nearest := slices.SortedStableFunc(slices.Values(o.Promises), func(a, b view.Promise) int {
		return cmp.Compare(a.MaxRejectedShare-a.RejectedShare, b.MaxRejectedShare-b.RejectedShare)
	})
	for _, p := range nearest[:min(len(nearest), mostRows)] {
		party, kept := "type "+p.Type, "no"
		if p.Customer != "" {
			party = "customer " + p.Customer
		}
		if p.Kept {
			kept = "yes"
		}
		table.Rows = append(table.Rows, []string{
			party, strings.ReplaceAll(p.Window, "_", " "), number(100*p.MaxRejectedShare) + "%", percent(p.RejectedShare), strconv.FormatInt(p.Requests, 10), kept,
		})
	}
	text := "\n" + page.TableText(table)
	if len(nearest) > mostRows {
		text += Lines(fmt.Sprintf("These are the nearest to their limits, of %d promises; %d in all are not kept.", len(nearest), o.Status.BrokenPromises))
	}
	return text
}
