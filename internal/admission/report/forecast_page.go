package report

import (
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/usher/usher/internal/admission/advice/projection"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/page"
)

const forecastPageRows, forecastCharts, forecastPastHours = 50, 12, 7 * 24

// Page writes the forecast as one HTML file.
func (f Forecast) Page(w io.Writer, tracePath string) error {
	p := page.Page{Title: "usher forecast · " + filepath.Base(tracePath)}
	p.Headline, p.Notes = f.answer()
	load := page.Section{Title: "Load", Note: loadMeaning, Tables: []page.Table{f.load()}}
	for j := range f.Resources {
		load.Charts = append(load.Charts, f.loadChart(&f.Resources[j]))
	}
	arrivals := page.Section{Title: "Arrivals", Tables: []page.Table{f.arrivals(forecastPageRows)}}
	for i := range min(len(f.Types), forecastCharts) {
		arrivals.Charts = append(arrivals.Charts, f.arrivalsChart(i))
	}
	p.Sections = []page.Section{load, arrivals, {Title: "Lifetime and demand", Note: f.lifetimeMeaning(), Tables: []page.Table{f.requests(forecastPageRows)}}}
	if f.Errors != nil {
		p.Sections = append(p.Sections, page.Section{Title: "How far to trust it", Note: errorMeaning, Tables: []page.Table{f.errors(forecastPageRows)}})
	}
	return p.Write(w)
}

func (f Forecast) loadChart(resource *projection.Resource) page.Chart {
	chart := page.Chart{Title: formatName(resource.Name), Lines: []page.Line{{Label: "load", Values: append([]float64{resource.Now}, resource.ByHour...), Filled: true}}}
	if resource.Capacity != nil {
		chart.Lines = append(chart.Lines, page.Line{Label: "capacity", Values: slices.Repeat([]float64{*resource.Capacity}, f.Hours+1), Colour: 3})
	}
	f.extendAxis(&chart, f.Now, f.Hours+1)
	return chart
}

func (f Forecast) arrivalsChart(i int) page.Chart {
	past := f.Past.Counts[i]
	shown := min(len(past), max(forecastPastHours, f.Hours))
	none := func(hours int) []float64 { return slices.Repeat([]float64{math.NaN()}, hours) }
	band := forecastBand(&f.Types[i])
	chart := page.Chart{Title: formatName(f.Types[i].Name) + ", an hour", Lines: []page.Line{
		{Label: "actual", Values: slices.Concat(past[len(past)-shown:], none(f.Hours)), Grey: true},
		{Label: "forecast", Values: slices.Concat(none(shown), band[0]), Colour: 3},
		{Label: "low", Values: slices.Concat(none(shown), band[1]), Colour: 1},
		{Label: "high", Values: slices.Concat(none(shown), band[2]), Colour: 1},
	}}
	f.extendAxis(&chart, f.Past.Start+cluster.Millis(len(past)-shown)*cluster.Hour+cluster.Hour/2, shown)
	f.extendAxis(&chart, f.Now+cluster.Hour/2, f.Hours)
	return chart
}

// forecastBand returns the hourly forecasts, their lows and their highs.
func forecastBand(t *projection.Type) (band [3][]float64) {
	for _, hour := range t.ByHour {
		band[0], band[1], band[2] = append(band[0], hour.Mean), append(band[1], hour.Low), append(band[2], hour.High)
	}
	return band
}

func (f Forecast) extendAxis(chart *page.Chart, from cluster.Millis, hours int) {
	unit := cluster.Second
	if !f.Dated {
		chart.XLabel, unit = "hours", cluster.Hour
	}
	for hour := range cluster.Millis(hours) {
		chart.X = append(chart.X, float64(from+hour*cluster.Hour)/float64(unit))
	}
}
