package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/page"
	"github.com/usher/usher/internal/spelling"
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
		lines = append(lines, "In shadow mode: the control plane decides, and the policy only records what it would have done.")
	}
	lines = append(lines, comparison(&o)...)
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
			share = spelling.Percent(used / capacity)
		}
		table.Rows = append(table.Rows, []string{resource, number(used), number(capacity), share})
	}
	if s.Slurm != nil {
		return slurmStatus(&s) + "\n" + page.TableText(table)
	}
	return Lines(lines...) + "\n" + page.TableText(table) + promises(&o)
}

// comparison is empty while no request has come.
func comparison(o *view.Overview) []string {
	c := &o.Comparison
	if c.Requests == 0 {
		return nil
	}
	if c.Lacks == view.LacksPlacements {
		return []string{"No gain can be shown. " + c.WhyNoGain}
	}
	outcome := func(under view.Outcome) string {
		if c.Policy.Evicted+c.Compared.Evicted == 0 {
			return fmt.Sprintf("earned %.2f and rejected %d", under.Revenue, under.Rejected)
		}
		return fmt.Sprintf("earned %.2f, evicted %d and rejected %d", under.Revenue, under.Evicted, under.Rejected)
	}
	period := "In the last week"
	if c.AfterShadow {
		period = "Since shadow mode ended, on " + moment(c.Since) + ","
	}
	summary := fmt.Sprintf("%s the policy %s of %d; admit-all would have %s.", period, outcome(c.Policy), c.Requests, outcome(c.Compared))
	if o.Status.Shadow {
		summary = fmt.Sprintf("Since %s the cluster really %s of %d; the policy would have %s.", moment(c.Since), outcome(c.Compared), c.Requests, outcome(c.Policy))
	}
	switch {
	case c.Lacks != "":
		return []string{summary, "No gain can be shown. " + c.WhyNoGain}
	case c.WhyNoGain != "":
		return []string{summary, c.WhyNoGain}
	case c.GainSplit != nil:
		return []string{summary, fmt.Sprintf("The gain in revenue is %+.1f%%: %+.1f points from placement and %+.1f from admission.",
			100**c.GainShare, 100*c.GainSplit.PlacementShare, 100*c.GainSplit.AdmissionShare), c.Caveat}
	default:
		return []string{summary}
	}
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
			party, strings.ReplaceAll(p.Window, "_", " "), spelling.ExactPercent(p.MaxRejectedShare),
			spelling.PercentAgainst(p.RejectedShare, p.MaxRejectedShare), strconv.FormatInt(p.Requests, 10), kept,
		})
	}
	text := "\n" + page.TableText(table)
	if len(nearest) > mostRows {
		text += Lines(fmt.Sprintf("These are the nearest to their limits, of %d promises; %d in all are not kept.", len(nearest), o.Status.BrokenPromises))
	}
	return text
}
