package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/page"
)

// Simulation is a comparison whose first policy is admit-all and whose last is the one called Name.
// They may be one and the same.
type Simulation struct {
	*sim.Comparison
	Name  string
	Costs *terms.Costs // nil unless they were measured
}

func (s Simulation) chosen() *sim.Outcome { return &s.Policies[len(s.Policies)-1] }

// Text returns the result for the terminal, the answer first.
func (s Simulation) Text() string {
	method := fmt.Sprintf("%s of %s each, after %s of warm-up; %s events in all.\n",
		formatCountOf(s.Replications, "replication"), formatHours(s.Plan.Span.Hours()),
		formatHours(s.Plan.WarmUp.Hours()), formatCount(int(s.Events())))
	blocks := []string{s.lead(), page.TableText(s.totals()), page.TableText(s.types()), page.TableText(s.resources())}
	if waits := s.waits(); waits != nil {
		blocks = append(blocks, waits.text()...)
	}
	return strings.Join(slices.Concat(blocks, s.terms().text(), []string{method}), "\n")
}

func (s Simulation) answer() string {
	name, revenue := formatName(s.Name), s.chosen().Revenue
	answer := fmt.Sprintf("%s earns %s per node-hour (95%%: %s to %s)", name, s.revenue(revenue.Mean), s.revenue(revenue.Low), s.revenue(revenue.High))
	if baseline := s.Policies[0].Revenue.Mean; len(s.Policies) > 1 && baseline > 0 {
		switch gain := s.chosen().OverFirst.Scaled(1 / baseline); {
		case gain.Low > 0:
			answer += fmt.Sprintf(", %s%% more than admit-all (95%%: %s to %s%%)", formatGain(gain.Mean), formatGain(gain.Low), formatGain(gain.High))
		case gain.High < 0:
			answer += fmt.Sprintf(", %s%% less than admit-all (95%%: %s to %s%%)", formatGain(-gain.Mean), formatGain(-gain.High), formatGain(-gain.Low))
		case gain.HalfWidth() == 0:
			answer += ", the same as admit-all"
		default:
			answer += fmt.Sprintf(", with no clear difference from admit-all (95%%: %s to %s%%)", formatGain(gain.Low), formatGain(gain.High))
		}
	}
	load, resource := s.Scenario.LoadFactor()
	binds := "No resource binds: were the nodes one pool, the average demand would fit."
	switch binding := s.binding(); len(binding) {
	case 0:
	case 1:
		binds = "The resource that binds is " + binding[0] + "."
	default:
		binds = "The resources that bind are " + strings.Join(binding, ", ") + "."
	}
	answer = strings.Join(slices.Concat([]string{answer + "."}, s.evictionNotes(), s.terms().summary()), "\n")
	return fmt.Sprintf("%s\n%s at load factor %.3g, on %s. %s\n", answer,
		formatCountOf(s.Scenario.Cluster.Nodes(), "node"), load, formatName(s.Scenario.Cluster.Resources[resource]), page.Inert(binds))
}

// binding lists the resources that limit the upper bound.
func (s Simulation) binding() []string {
	names := []string{}
	for j, name := range s.Scenario.Cluster.Resources {
		if s.Bound.Prices[j] > 0 {
			names = append(names, name)
		}
	}
	return names
}

// revenue gives the upper bound's first four digits, or more where the accuracy calls for them.
func (s Simulation) revenue(perNodeHour float64) string {
	decimals := 3
	if s.UpperBound > 0 {
		decimals = int(math.Ceil(-math.Log10(min(s.UpperBound/1000, s.Accuracy))))
	}
	return strconv.FormatFloat(perNodeHour, 'f', min(max(decimals, 0), 15), 64)
}

// beside returns a cell for the chosen policy, one for admit-all if that is another, and the bound's.
func (s Simulation) beside(bound string, cell func(*sim.Outcome) string) []string {
	cells := []string{cell(s.chosen())}
	if len(s.Policies) > 1 {
		cells = append(cells, cell(&s.Policies[0]))
	}
	return append(cells, bound)
}

func (s Simulation) columns(group string) []page.Column {
	columns := []page.Column{{Group: group, Title: formatName(s.Name)}}
	if len(s.Policies) > 1 {
		columns = append(columns, page.Column{Group: group, Title: "admit-all"})
	}
	return append(columns, page.Column{Group: group, Title: "bound"})
}

func (s Simulation) totals() page.Table {
	table := page.Table{Columns: append([]page.Column{{IsText: true}}, s.columns("")...), Rows: [][]string{
		append([]string{"Revenue per node-hour"}, s.beside(s.revenue(s.UpperBound), func(o *sim.Outcome) string {
			return s.revenue(o.Revenue.Mean) + " ±" + s.revenue(o.Revenue.HalfWidth())
		})...),
	}}
	if s.UpperBound > 0 {
		table.Rows = append(table.Rows, append([]string{"Share of the bound"}, s.beside(formatShare(1), func(o *sim.Outcome) string {
			return formatShare(o.Revenue.Mean / s.UpperBound)
		})...))
	}
	table.Rows = append(table.Rows, s.evictionRows()...)
	return table
}

func (s Simulation) types() page.Table {
	table := page.Table{Columns: slices.Concat([]page.Column{{Title: "Type", IsText: true}}, s.columns("Revenue"), s.columns("Rejected"))}
	for i := range s.Scenario.Types {
		t, share := &s.Scenario.Types[i], s.Bound.Share[i]
		if t.ArrivalsPerHour == 0 {
			continue
		}
		bound := share * t.Offered() * t.Request.RevenuePerHour() / float64(s.Scenario.Cluster.Nodes())
		table.Rows = append(table.Rows, slices.Concat([]string{formatName(t.Name())},
			s.beside(s.revenue(bound), func(o *sim.Outcome) string { return s.revenue(o.Types[i].Revenue) }),
			s.beside(formatShare(1-share), func(o *sim.Outcome) string {
				if o.Types[i].Answered == 0 {
					return "none came"
				}
				return formatShare(o.Types[i].RejectedShare)
			})))
	}
	return table
}

func (s Simulation) resources() page.Table {
	table := page.Table{Columns: slices.Concat(
		[]page.Column{{Title: "Resource", IsText: true}, {Title: "Load"}}, s.columns("Utilisation"), []page.Column{{Title: "Worth per unit-hour"}})}
	for j, capacity := range s.Scenario.Cluster.Capacity() {
		if capacity == 0 {
			continue
		}
		load, bound := 0.0, 0.0
		for i := range s.Scenario.Types {
			t := &s.Scenario.Types[i]
			offered := t.Offered() * float64(t.Request.Count) * float64(t.Request.Demand[j]) / float64(capacity)
			load, bound = load+offered, bound+offered*s.Bound.Share[i]
		}
		table.Rows = append(table.Rows, slices.Concat(
			[]string{formatName(s.Scenario.Cluster.Resources[j]), fmt.Sprintf("%.2f", load)},
			s.beside(formatShare(math.Round(bound*1e6)/1e6), func(o *sim.Outcome) string { return formatShare(o.Utilisation[j]) }),
			[]string{fmt.Sprintf("%.3g", s.Bound.Prices[j])}))
	}
	return table
}

// Warnings lists what the user should know before trusting the figures.
func (s Simulation) Warnings() []string {
	warnings := s.backlogWarnings()
	if !s.Accurate() {
		warnings = append(warnings, fmt.Sprintf(
			"The cap on events was reached at ±%.2g, short of the ±%.2g wanted; raise --max-events to go on.", s.HalfWidth(), s.Accuracy))
	}
	if s.Bound.CutShort {
		warnings = append(warnings, "The linear program ran out of steps, so its bound is loose, and its prices are rough.")
	}
	if s.Plan.WarmUp < s.Plan.WantedWarmUp {
		warnings = append(warnings, fmt.Sprintf(
			"The warm-up was cut from %s to %s, so the result leans on a start near the steady state; raise --max-events for a longer one.",
			formatHours(s.Plan.WantedWarmUp.Hours()), formatHours(s.Plan.WarmUp.Hours())))
	}
	for i, why := range s.TooLarge() {
		warnings = append(warnings, fmt.Sprintf("Type %s is always rejected: %s.", formatName(s.Scenario.Types[i].Name()), page.Inert(why)))
	}
	return append(warnings, s.terms().warnings()...)
}

// SimulationProgress puts a simulation's progress into words.
func SimulationProgress(p sim.Progress) string {
	text := formatCount(int(p.Events)) + " events"
	if !math.IsInf(p.HalfWidth, 0) {
		text += fmt.Sprintf(", at ±%.2g of the ±%.2g wanted", p.HalfWidth, p.Accuracy)
	}
	return text
}
