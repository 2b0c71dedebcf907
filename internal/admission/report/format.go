// Package report puts the results of admission into words, tables and charts.
package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/usher/usher/internal/page"
)

const maxNameWidth = 40

var english = message.NewPrinter(language.English)

func formatCount(n int) string { return english.Sprintf("%d", n) }

// formatCountOf reads "1 node" or "2,000 nodes".
func formatCountOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return formatCount(n) + " " + noun
}

// formatRevenue keeps the decimals that matter at the scale of total, so that a column lines up.
func formatRevenue(revenue, total float64) string {
	switch {
	case total >= 1000:
		return english.Sprintf("%.0f", revenue)
	case total >= 1 || total == 0:
		return english.Sprintf("%.2f", revenue)
	default:
		return fmt.Sprintf("%.3g", revenue)
	}
}

// formatShare never rounds to none or to all what is neither.
func formatShare(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share < 1 && share >= 0.9995:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", 100*share)
	}
}

// formatGain gives a share as a percentage without its sign, to about two digits.
func formatGain(share float64) string {
	switch percent := 100 * share; {
	case math.Abs(percent) >= 9.95 || percent == 0:
		return english.Sprintf("%.0f", percent)
	case math.Abs(percent) >= 0.1:
		return fmt.Sprintf("%.1f", percent)
	default:
		return fmt.Sprintf("%.*f", int(math.Ceil(-math.Log10(math.Abs(percent)))), percent)
	}
}

func formatHours(hours float64) string {
	switch {
	case hours >= 48:
		return english.Sprintf("%.1f days", hours/24)
	case hours >= 1:
		return fmt.Sprintf("%.1f hours", hours)
	case hours >= 1.0/60:
		return fmt.Sprintf("%.1f minutes", 60*hours)
	}
	if seconds := fmt.Sprintf("%.3g", 3600*hours); seconds != "1" {
		return seconds + " seconds"
	}
	return "1 second"
}

// formatName shortens a user's name to fit a table.
func formatName(name string) string { return text.Snip(page.Inert(name), maxNameWidth, "…") }

// lead lays out a report's answer for the terminal.
func lead(headline string, notes []string) string {
	return strings.Join(append([]string{headline}, notes...), "\n") + "\n"
}
