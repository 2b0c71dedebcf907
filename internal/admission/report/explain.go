package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/policyfile"
	"github.com/usher/usher/internal/page"
)

// Explanation says what a policy was trained for, what it earned, and what it does.
func Explanation(f *policyfile.File) string {
	s := f.Scenario
	head := "Trained for " + formatCountOf(s.Cluster.Nodes(), "node")
	if load, resource := s.LoadFactor(); load > 0 { // a policy that was learned live has no rates
		head += fmt.Sprintf(" at load factor %.3g, on %s", load, formatName(s.Cluster.Resources[resource]))
	}
	head += ", with\n  " + page.Inert(trainingFlags(&f.Training)) + "\n"
	if m := f.Measured; m != nil {
		head += fmt.Sprintf("On fresh seeds it earned %#.4g ±%.2g per node-hour, and admit-all %#.4g: a difference of %+.3g (95%%: %+.3g to %+.3g).\n",
			m.Revenue.Mean, m.Revenue.HalfWidth(), m.AdmitAll.Mean, m.OverAdmitAll.Mean, m.OverAdmitAll.Low, m.OverAdmitAll.High)
		if m.Evicted+m.AdmitAllEvicted > 0 {
			head += fmt.Sprintf("It evicted %s requests per node-hour, %s.\n",
				formatEvictionRate(m.Evicted), evictionsAgainst(m.Evicted, m.AdmitAllEvicted, formatEvictionRate(m.AdmitAllEvicted)))
		}
		head += fmt.Sprintf("No policy can earn over %#.4g.\n", m.UpperBound)
	}
	rule := page.InertLines(strings.TrimSuffix(f.Rule.Describe(f.Subject()), "\n")) + "\n"
	parts := []string{head + verdict(f), page.TableText(poolTable(s.Cluster))}
	if len(s.Types) > 0 {
		parts = append(parts, page.TableText(typeTable(s)))
	}
	return strings.Join(append(parts, rule), "\n")
}

func poolTable(spec *cluster.Spec) page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Pool", IsText: true}, {Title: "Nodes"}, {Title: "Each has", IsText: true}}}
	for i := range spec.Pools {
		pool := &spec.Pools[i]
		has := []string{pool.Capacity.Describe(spec.Resources)}
		for _, j := range pool.Devices {
			has = append(has, spec.Resources[j]+" as devices")
		}
		for _, label := range slices.Sorted(maps.Keys(pool.Labels)) {
			has = append(has, label+"="+pool.Labels[label])
		}
		table.Rows = append(table.Rows, []string{formatName(pool.Name), formatCount(pool.Count), strings.Join(has, "; ")})
	}
	return table
}

func typeTable(s *workload.Scenario) page.Table {
	table := page.Table{Columns: []page.Column{
		{Title: "Type", IsText: true}, {Title: "Arrivals an hour"}, {Title: "Mean lifetime"}, {Title: "Price an hour"}, {Title: "Demand", IsText: true},
	}}
	for i := range s.Types {
		t := &s.Types[i]
		demand := t.Request.Demand.Describe(s.Cluster.Resources)
		if t.Request.Count > 1 {
			demand = fmt.Sprintf("%d copies of %s", t.Request.Count, demand)
		}
		if t.Request.Selector != nil {
			demand += ", on " + t.Request.Selector.String()
		}
		if t.Request.Evictable {
			demand += "; evictable"
		}
		rate, lifetime := "-", "-"
		if t.ArrivalsPerHour > 0 {
			rate = fmt.Sprintf("%.6g", t.ArrivalsPerHour)
		}
		if t.Lifetime.Mean > 0 {
			lifetime = formatHours(t.Lifetime.Mean.Hours())
		}
		table.Rows = append(table.Rows, []string{formatName(t.Name()), rate, lifetime, fmt.Sprintf("%.6g", t.Request.PricePerHour), demand})
	}
	return table
}
