package report

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/replay/backtest"
	"github.com/usher/usher/internal/page"
)

const strandedMeaning = "Stranded capacity is free, but on nodes where the requests being offered do not fit."

// backtestTables sets each figure beside admit-all's, unless the policy is admit-all.
type backtestTables struct {
	*backtest.Result
}

// beside returns the policy's entry and then admit-all's.
func beside[T any](r *backtest.Result, policy, admitAll T) []T {
	if r.IsBaseline {
		return []T{policy}
	}
	return []T{policy, admitAll}
}

func (t backtestTables) columns(group string) []page.Column {
	return beside(t.Result, page.Column{Group: group, Title: formatName(t.Policy)}, page.Column{Group: group, Title: baselineName})
}

func (t backtestTables) revenue(amount float64) string {
	return formatRevenue(amount, max(t.Revenue, t.AdmitAll.Revenue))
}

func (t backtestTables) totals() page.Table {
	counts := func(label string, policy, admitAll int) []string {
		return append([]string{label}, beside(t.Result, formatCount(policy), formatCount(admitAll))...)
	}
	table := page.Table{
		Columns: append([]page.Column{{IsText: true}}, t.columns("")...),
		Rows: [][]string{
			append([]string{"Revenue"}, beside(t.Result, t.revenue(t.Revenue), t.revenue(t.AdmitAll.Revenue))...),
			counts("Admitted", t.Admitted, t.AdmitAll.Admitted),
			counts("Refused by the policy", t.Refused, t.AdmitAll.Refused),
			counts("No room", t.NoRoom, t.AdmitAll.NoRoom),
		},
	}
	if t.TooLarge > 0 {
		table.Rows = append(table.Rows, counts("Too large for the cluster", t.TooLarge, t.AdmitAll.TooLarge))
	}
	return table
}

func (t backtestTables) resources() page.Table {
	table := page.Table{Columns: slices.Concat([]page.Column{{Title: "Resource", IsText: true}}, t.columns("Utilisation"), t.columns("Stranded"))}
	for _, resource := range t.Resources {
		table.Rows = append(table.Rows, slices.Concat([]string{formatName(resource)},
			beside(t.Result, formatShare(t.Utilisation[resource]), formatShare(t.AdmitAll.Utilisation[resource])),
			beside(t.Result, formatShare(t.Stranded[resource]), formatShare(t.AdmitAll.Stranded[resource]))))
	}
	return table
}

// groups shows types or customers in at most maxRows rows, the last of which may fold the rest.
func (t backtestTables) groups(title string, groups []backtest.Group, maxRows int) page.Table {
	table := page.Table{Columns: slices.Concat(
		[]page.Column{{Title: title, IsText: true}, {Title: "Requests"}}, t.columns("Revenue"), t.columns("Rejected"))}
	for _, group := range backtest.Fold(groups, maxRows) {
		table.Rows = append(table.Rows, slices.Concat([]string{groupName(&group), formatCount(group.Requests)},
			beside(t.Result, t.revenue(group.Revenue), t.revenue(group.AdmitAll.Revenue)),
			beside(t.Result, formatShare(group.ShareRejected()), formatShare(group.AdmitAll.ShareRejected()))))
	}
	return table
}

func othersName(count int) string { return "(" + formatCountOf(count, "other") + ")" }

func groupName(group *backtest.Group) string {
	if group.Folded > 0 {
		return othersName(group.Folded)
	}
	return formatName(cmp.Or(group.Name, "(none)"))
}

// reasons shows how the most rejected types were rejected, with an example of each way.
func (t backtestTables) reasons(maxTypes int) page.Table {
	var rejected []*backtest.Group
	for i := range t.Types {
		if t.Types[i].Rejected() > 0 {
			rejected = append(rejected, &t.Types[i])
		}
	}
	slices.SortStableFunc(rejected, func(a, b *backtest.Group) int {
		return cmp.Or(b.Rejected()-a.Rejected(), len(b.Examples)-len(a.Examples))
	})
	table := page.Table{Columns: []page.Column{
		{Title: "Most rejected", IsText: true}, {Title: "Requests"}, {Title: "Verdict", IsText: true}, {Title: "For example", IsText: true},
	}}
	for _, group := range rejected[:min(len(rejected), maxTypes)] {
		name := groupName(group)
		for verdict, count := range [...]int{cluster.Refused: group.Refused, cluster.NoRoom: group.NoRoom, cluster.TooLarge: group.TooLarge} {
			if count > 0 {
				verdict := cluster.Verdict(verdict).String()
				table.Rows, name = append(table.Rows, []string{name, formatCount(count), verdict, exampleOf(group, verdict)}), ""
			}
		}
	}
	return table
}

func exampleOf(group *backtest.Group, verdict string) string {
	for _, example := range group.Examples {
		if example.Verdict == verdict {
			return formatName(example.ID) + ": " + example.Reason
		}
	}
	return ""
}

// versions lists the latest changes of a learning policy.
func (t backtestTables) versions(maxRows int) page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Version"}, {Title: "From hour"}, {Title: "Why", IsText: true}}}
	earlier := max(len(t.Versions)-maxRows, 0)
	if earlier > 0 {
		table.Rows = append(table.Rows, []string{"", "", "(" + formatCount(earlier) + " earlier; --json lists all)"})
	}
	for _, v := range t.Versions[earlier:] {
		table.Rows = append(table.Rows, []string{formatCount(v.Number), strconv.FormatFloat(v.Hours, 'f', 1, 64), page.Inert(v.Why)})
	}
	return table
}

func (t backtestTables) explained() page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Request", IsText: true}, {Title: "Verdict", IsText: true}, {Title: "Why", IsText: true}}}
	for _, e := range t.Explained {
		table.Rows = append(table.Rows, []string{e.ID, e.Verdict, e.Reason})
	}
	return table
}
