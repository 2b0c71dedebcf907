package config

import (
	"cmp"
	"strings"

	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// parsed reads a numeric value. YAML's decimal mark is the point, but a plain "0,5" is clear too.
func parsed[T any](d *document, e entry, parse func(string) (T, error)) T {
	text, mark := d.text(e), notation.Point
	// In a count, 1.000 is more likely a thousand than one, so the decimal mark is not assumed there.
	if strings.Contains(text, ",") || strings.HasSuffix(spelling.Fold(e.key), "count") {
		mark = 0
	}
	text, err := mark.Plain(text, "write it with a decimal point and no grouping")
	d.check(e, err)
	value, err := parse(text)
	d.check(e, err)
	return value
}

// money reads an optional sum, with or without its currency.
func (d *document) money(e entry, otherwise float64) float64 {
	if !e.given() {
		return otherwise
	}
	number, currency := notation.CutCurrency(d.text(e))
	if d.currency = cmp.Or(d.currency, currency); currency != "" && !strings.EqualFold(currency, d.currency) {
		d.fail(e.line, e.key+" is not in "+d.currency+", as earlier sums are", "convert all to one currency, and write it alike")
	}
	bare := *e.value
	bare.Value = number
	return d.number(entry{e.key, e.line, &bare}, 0)
}

// count reads an optional count, which is 1 by default.
func (d *document) count(e entry, limit int) int {
	if !e.given() {
		return 1
	}
	return parsed(d, e, func(text string) (int, error) { return units.Count(text, limit) })
}

func (d *document) number(e entry, otherwise float64) float64 {
	if !e.given() {
		return otherwise
	}
	return parsed(d, e, notation.Number)
}

func (d *document) share(e entry) float64 {
	if !e.given() {
		return 1
	}
	return parsed(d, e, func(text string) (float64, error) {
		number, isPercent := strings.CutSuffix(text, "%")
		share, err := notation.Number(strings.TrimSpace(number))
		if isPercent {
			share /= 100
		}
		if share > 1 {
			return 0, fault.Usage(text+" is more than all", "write a share from 0 to 1, or a percentage such as 5%")
		}
		return share, err
	})
}
