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

// Backtest is a backtest, to be put into words. It sets each figure beside admit-all's, unless the policy is admit-all.
type Backtest struct {
	*backtest.Result
}

// beside returns the policy's entry and then admit-all's.
func beside[T any](r *backtest.Result, policy, admitAll T) []T {
	if r.IsBaseline {
		return []T{policy}
	}
	return []T{policy, admitAll}
}

func (b Backtest) columns(group string) []page.Column {
	return beside(b.Result, page.Column{Group: group, Title: formatName(b.Policy)}, page.Column{Group: group, Title: baselineName})
}

func (b Backtest) revenue(amount float64) string {
	return formatRevenue(amount, max(b.Revenue, b.AdmitAll.Revenue))
}

func (b Backtest) totals() page.Table {
	counts := func(label string, policy, admitAll int) []string {
		return append([]string{label}, beside(b.Result, formatCount(policy), formatCount(admitAll))...)
	}
	table := page.Table{
		Columns: append([]page.Column{{IsText: true}}, b.columns("")...),
		Rows: [][]string{
			append([]string{"Revenue"}, beside(b.Result, b.revenue(b.Revenue), b.revenue(b.AdmitAll.Revenue))...),
			counts("Admitted", b.Admitted, b.AdmitAll.Admitted),
			counts("Refused by the policy", b.Refused, b.AdmitAll.Refused),
			counts("No room", b.NoRoom, b.AdmitAll.NoRoom),
		},
	}
	if b.anyEvictable() {
		table.Rows = slices.Insert(table.Rows, 1, counts("Evicted", b.Evicted, b.AdmitAll.Evicted))
	}
	if b.TooLarge > 0 {
		table.Rows = append(table.Rows, counts("Too large for the cluster", b.TooLarge, b.AdmitAll.TooLarge))
	}
	return table
}

func (b Backtest) resources() page.Table {
	table := page.Table{Columns: slices.Concat([]page.Column{{Title: "Resource", IsText: true}}, b.columns("Utilisation"), b.columns("Stranded"))}
	for _, resource := range b.Resources {
		table.Rows = append(table.Rows, slices.Concat([]string{formatName(resource)},
			beside(b.Result, formatShare(b.Utilisation[resource]), formatShare(b.AdmitAll.Utilisation[resource])),
			beside(b.Result, formatShare(b.Stranded[resource]), formatShare(b.AdmitAll.Stranded[resource]))))
	}
	return table
}

// groups shows types or customers in at most maxRows rows, the last of which may fold the rest.
func (b Backtest) groups(title string, groups []backtest.Group, maxRows int) page.Table {
	table := page.Table{Columns: slices.Concat(
		[]page.Column{{Title: title, IsText: true}, {Title: "Requests"}}, b.columns("Revenue"), b.columns("Rejected"))}
	if b.anyEvictable() {
		table.Columns = append(table.Columns, b.columns("Evicted")...)
	}
	for _, group := range backtest.Fold(groups, maxRows) {
		row := slices.Concat([]string{groupName(&group), formatCount(group.Requests)},
			beside(b.Result, b.revenue(group.Revenue), b.revenue(group.AdmitAll.Revenue)),
			beside(b.Result, formatShare(group.ShareRejected()), formatShare(group.AdmitAll.ShareRejected())),
			beside(b.Result, formatCount(group.Evicted), formatCount(group.AdmitAll.Evicted)))
		table.Rows = append(table.Rows, row[:len(table.Columns)])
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
func (b Backtest) reasons(maxTypes int) page.Table {
	var rejected []*backtest.Group
	for i := range b.Types {
		if b.Types[i].Rejected() > 0 {
			rejected = append(rejected, &b.Types[i])
		}
	}
	slices.SortStableFunc(rejected, func(x, y *backtest.Group) int {
		return cmp.Or(y.Rejected()-x.Rejected(), len(y.Examples)-len(x.Examples))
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
func (b Backtest) versions(maxRows int) page.Table {
	earlier := max(len(b.Versions)-maxRows, 0)
	table := versionTable(b.Versions[earlier:])
	if earlier > 0 {
		table.Rows = slices.Insert(table.Rows, 0, []string{"", "", "(" + formatCount(earlier) + " earlier; --json lists all)"})
	}
	return table
}

func versionTable(versions []backtest.Version) page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Version"}, {Title: "From hour"}, {Title: "Why", IsText: true}}}
	for _, v := range versions {
		table.Rows = append(table.Rows, []string{formatCount(v.Number), strconv.FormatFloat(v.Hours, 'f', 1, 64), page.Inert(v.Why)})
	}
	return table
}

func (b Backtest) explained() page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Request", IsText: true}, {Title: "Verdict", IsText: true}, {Title: "Why", IsText: true}}}
	for _, e := range b.Explained {
		table.Rows = append(table.Rows, []string{e.ID, e.Verdict, e.Reason})
	}
	return table
}
