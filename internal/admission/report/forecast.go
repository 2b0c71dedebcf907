package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/usher/usher/internal/admission/advice/projection"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/learn/rates"
	"github.com/usher/usher/internal/page"
)

const (
	forecastTextRows = 15
	loadMeaning      = "Load is what would run were every request admitted."
	errorMeaning     = "An error is the mean miss of an hour's arrivals, over their mean, in forecasts made along the trace."
)

// Forecast is a forecast, to be put into words.
type Forecast struct{ *projection.Result }

// Text returns the forecast for the terminal, the answer first.
func (f Forecast) Text() string {
	blocks := []string{
		lead(f.answer()),
		page.TableText(f.arrivals(forecastTextRows)),
		page.TableText(f.requests(forecastTextRows)) + f.lifetimeMeaning() + "\n",
		page.TableText(f.load()) + loadMeaning + "\n",
	}
	if f.Errors != nil {
		blocks = append(blocks, page.TableText(f.errors(forecastTextRows))+errorMeaning+"\n")
	}
	return strings.Join(blocks, "\n")
}

// ForecastJSON is a forecast for scripts.
type ForecastJSON struct {
	// The forecast starts at the last arrival: on the trace's clock, and as a date if it has dates.
	StartSec float64   `json:"start_seconds"`
	StartsAt time.Time `json:"starts_at,omitzero"`
	*projection.Result
}

// JSON returns the form of a forecast for scripts.
func (f Forecast) JSON() ForecastJSON {
	out := ForecastJSON{StartSec: float64(f.Now) / float64(cluster.Second), Result: f.Result}
	if f.Dated {
		out.StartsAt = time.UnixMilli(int64(f.Now)).UTC()
	}
	return out
}

func (f Forecast) answer() (headline string, notes []string) {
	perHour := 0.0
	for _, t := range f.Types {
		perHour += t.PerHour.Mean
	}
	headline = fmt.Sprintf("Expect %s arrivals an hour in the %s after %s.", formatLevel(perHour), formatCountOf(f.Hours, "hour"), f.instant(0))
	var fullest *projection.Resource
	var share float64
	for j, resource := range f.Resources {
		if peak, _ := resource.Peak(); resource.Capacity != nil && *resource.Capacity > 0 && peak / *resource.Capacity > share {
			fullest, share = &f.Resources[j], peak / *resource.Capacity
		}
	}
	if fullest != nil {
		_, hours := fullest.Peak()
		notes = append(notes, fmt.Sprintf("The load on %s peaks at %s%% of capacity, around %s.", formatName(fullest.Name), formatGain(share), f.instant(hours)))
	}
	notes = append(notes, fmt.Sprintf("From %s over %s.", formatCountOf(f.Requests, "request"), formatHours(f.SpanHours)))
	if f.Errors == nil {
		notes = append(notes, fmt.Sprintf("That is too short to test the forecast on, which takes %s, so the intervals allow for noise alone.",
			formatHours(float64(projection.WarmUpHours+f.Hours+1))))
	}
	return headline, notes
}

// instant names the time some hours after the trace.
func (f Forecast) instant(hours int) string {
	at := f.Now + cluster.Millis(hours)*cluster.Hour
	if f.Dated {
		return time.UnixMilli(int64(at)).UTC().Format("Mon 2006-01-02 15:04 MST")
	}
	return english.Sprintf("hour %.1f", at.Hours())
}

// byType makes a table with a row for each of the busiest types.
func (f Forecast) byType(limit int, columns []page.Column, cells func(*projection.Type) []string) page.Table {
	table := page.Table{Columns: append([]page.Column{{Title: "Type", IsText: true}}, columns...)}
	for i := range f.Types[:min(len(f.Types), limit)] {
		table.Rows = append(table.Rows, append([]string{formatName(f.Types[i].Name)}, cells(&f.Types[i])...))
	}
	if more := len(f.Types) - limit; more > 0 {
		table.Rows = append(table.Rows, append([]string{formatCount(more) + " more in --json"}, make([]string, len(columns))...))
	}
	return table
}

func (f Forecast) arrivals(limit int) page.Table {
	const group = "Arrivals an hour"
	columns := []page.Column{{Group: group, Title: "Mean"}, {Group: group, Title: "95% interval"}, {Group: group, Title: "Peak"}, {Title: "Seasons and trend", IsText: true}}
	return f.byType(limit, columns, func(t *projection.Type) []string {
		return []string{
			formatLevel(t.PerHour.Mean), formatLevel(t.PerHour.Low) + " to " + formatLevel(t.PerHour.High),
			formatLevel(slices.Max(forecastBand(t)[0])), f.pattern(&t.Pattern),
		}
	})
}

func (f Forecast) pattern(p *rates.Pattern) string {
	const noticeable = 1.05
	var words []string
	if hours := p.ByHour[:]; slices.Max(hours) > noticeable*slices.Min(hours) {
		words = append(words, fmt.Sprintf("×%.1f at %02d:00, ×%.1f at %02d:00", slices.Max(hours), floats.MaxIdx(hours), slices.Min(hours), floats.MinIdx(hours)))
	}
	if days := p.ByDay[:]; slices.Max(days) > noticeable*slices.Min(days) {
		words = append(words, fmt.Sprintf("×%.2f on %s, ×%.2f on %s", slices.Max(days), f.weekday(floats.MaxIdx(days)), slices.Min(days), f.weekday(floats.MinIdx(days))))
	}
	switch {
	case p.GrowthPerDay > 0:
		words = append(words, "up "+formatGain(p.GrowthPerDay)+"% a day")
	case p.GrowthPerDay < 0:
		words = append(words, "down "+formatGain(-p.GrowthPerDay)+"% a day")
	case words == nil:
		return "none found"
	}
	return strings.Join(words, "; ")
}

func (f Forecast) weekday(day int) string {
	if f.Dated {
		return time.Weekday((day + 1) % 7).String()[:3]
	}
	return fmt.Sprintf("day %d", day+1)
}

func (f Forecast) requests(limit int) page.Table {
	columns := []page.Column{{Title: "Requests"}, {Title: "Running"}, {Group: "Lifetime", Title: "Mean"}, {Group: "Lifetime", Title: "Median"}}
	for _, resource := range f.Resources {
		columns = append(columns, page.Column{Group: "Mean demand", Title: formatName(resource.Name)})
	}
	return f.byType(limit, columns, func(t *projection.Type) []string {
		cells := []string{formatCount(t.Requests), formatCount(t.Running), formatHours(t.MeanSec / 3600), "over " + formatHours(f.LongestLifetime.Hours())}
		if t.MedianSec != nil {
			cells[3] = formatHours(*t.MedianSec / 3600)
		}
		for _, resource := range f.Resources {
			cells = append(cells, formatLevel(t.Demand[resource.Name]))
		}
		return cells
	})
}

func (f Forecast) lifetimeMeaning() string {
	return "Lifetimes allow for the requests still running; the mean counts each up to " + formatHours(f.LongestLifetime.Hours()) + "."
}

func (f Forecast) load() page.Table {
	table := page.Table{Columns: []page.Column{{Title: "Resource", IsText: true}, {Group: "Load", Title: "Now"}, {Group: "Load", Title: "Mean"}, {Group: "Load", Title: "Peak"}}}
	for j, resource := range f.Resources {
		peak, _ := resource.Peak()
		row := []string{formatName(resource.Name)}
		for _, load := range []float64{resource.Now, resource.Mean(), peak} {
			cell := formatLevel(load)
			if resource.Capacity != nil && *resource.Capacity > 0 {
				cell += " (" + formatGain(load / *resource.Capacity) + "%)"
			}
			row = append(row, cell)
		}
		if resource.Capacity != nil {
			if row = append(row, formatLevel(*resource.Capacity)); j == 0 {
				table.Columns = append(table.Columns, page.Column{Title: "Capacity"})
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (f Forecast) errors(limit int) page.Table {
	columns := []page.Column{{Group: "Error", Title: "usher"}, {Group: "Error", Title: "Last value"}, {Group: "Error", Title: "Day before"}}
	if f.Errors.WeeklyHours > 0 {
		columns = append(columns, page.Column{Group: "After the first week", Title: "usher"}, page.Column{Group: "After the first week", Title: "Week before"})
	}
	cells := func(e *projection.Errors) (cells []string) {
		for _, miss := range []float64{e.Usher, e.LastValue, e.DailyNaive, e.WeeklyUsher, e.WeeklyNaive}[:len(columns)] {
			cell := "-"
			if e.Actual > 0 {
				cell = formatGain(miss/e.Actual) + "%"
			}
			cells = append(cells, cell)
		}
		return cells
	}
	table := f.byType(limit, columns, func(t *projection.Type) []string { return cells(t.Errors) })
	if len(f.Types) > 1 {
		table.Rows = append(table.Rows, append([]string{"All"}, cells(f.Errors)...))
	}
	return table
}

// formatLevel gives a rate or an amount to about three digits.
func formatLevel(x float64) string {
	switch {
	case x >= 99.5:
		return english.Sprintf("%.0f", x)
	case x >= 1:
		return fmt.Sprintf("%.3g", x)
	case x >= 0.001 || x == 0:
		return fmt.Sprintf("%.2g", x)
	default:
		return "<0.001"
	}
}
