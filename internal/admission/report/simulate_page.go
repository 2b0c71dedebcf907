package report

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/usher/usher/internal/page"
)

func (s Simulation) terms() termsReport {
	own, plain := s.chosen(), &s.Policies[0]
	t := termsReport{sides: []termsSide{{formatName(s.Name), own.Revenue.Mean, &own.Terms}}, costs: s.Costs, revenue: s.revenue, per: " per node-hour"}
	if own != plain {
		t.sides = append(t.sides, termsSide{baselineName, plain.Revenue.Mean, &plain.Terms})
	}
	return t
}

// Page writes the simulation as one HTML file.
func (s Simulation) Page(w io.Writer, scenarioPath string) error {
	lines := strings.Split(strings.TrimSpace(s.lead()), "\n")
	p := page.Page{Title: "usher simulate · " + filepath.Base(scenarioPath), Headline: lines[0], Notes: lines[1:], Warnings: s.Warnings()}
	if p.Sections = s.terms().sections(); s.waits() != nil {
		p.Sections = append(p.Sections, s.waits().section())
	}
	p.Sections = append(p.Sections,
		page.Section{Title: "Revenue", Tables: []page.Table{s.totals(), s.types()}},
		page.Section{Title: "Capacity", Tables: []page.Table{s.resources()}})
	p.Sections = slices.Insert(p.Sections, len(p.Sections)-1, s.evictionSections()...)
	return p.Write(w)
}
