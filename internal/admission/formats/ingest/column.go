package ingest

import (
	"cmp"
	"math/big"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/csvcell"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// A column says where a field is, and how its cells are written.
type column struct {
	field   string
	heading string
	index   int    // -1 when the file has none
	second  int    // a column that multiplies an amount or gives a date its time, or -1
	zero    bool   // no request needs this resource
	unit    string // of bare numbers
	mark    notation.Mark
}

func (c *column) present() bool { return c.index >= 0 }

// isRenamed reports whether the column is another program's, found by --map.
func (c *column) isRenamed() bool {
	return c.present() && spelling.Fold(c.heading) != spelling.Fold(c.field)
}

func (c *column) cell(cells []string) string {
	if c.index < 0 {
		return ""
	}
	return cells[c.index]
}

func (c *column) text(cells []string) string { return csvcell.Unescape(c.cell(cells)) }

// optional is cell, with the ways in which exports write "no value" as empty.
func (c *column) optional(cells []string) string {
	switch text := c.cell(cells); text {
	case "-", "NULL", "null", "None", "N/A", "n/a", "NA", `\N`:
		return ""
	default:
		return text
	}
}

// flag reads true or false, which an empty cell is too.
func (c *column) flag(cells []string) (bool, error) {
	switch text := c.optional(cells); strings.ToLower(text) {
	case "", "false", "no", "0":
		return false, nil
	case "true", "yes", "1":
		return true, nil
	default:
		return false, about(c.field, notation.Fault(text, "is neither true nor false", "write one of the two"))
	}
}

func (c *column) plain(text string) (string, error) {
	return c.mark.Plain(text, "pass --decimal point or --decimal comma, and write all numbers that way")
}

// measured returns text as a plain number, with the column's unit unless it has its own.
func (c *column) measured(text string) (string, error) {
	text, err := c.plain(text)
	if c.unit != "" && text != "" && strings.Trim(text, "0123456789.+-eE") == "" {
		text += c.unit
	}
	return text, err
}

func (c *column) duration(text string) (cluster.Millis, error) {
	if c.unit != "" && strings.Count(text, ":") == 1 { // the unit says whether 1:30 starts with hours or minutes
		switch unit, _ := units.Duration("1" + c.unit); unit {
		case cluster.Hour:
			text += ":00"
		case cluster.Minute:
			text = "0:" + text
		default:
		}
	}
	text, err := c.measured(text)
	if err != nil {
		return 0, about(c.field, err)
	}
	span, err := units.Duration(text)
	if err != nil && text != "" && strings.Trim(text, "0123456789") == "" {
		err = notation.Fault(text, "is over 3,000 years in seconds", "give its unit, as in --map "+c.field+"=COLUMN:ms")
	}
	if err != nil && strings.Count(text, ":") == 1 && strings.Trim(text, "0123456789:") == "" {
		err = notation.Fault(text, "may be hours and minutes, or minutes and seconds", "write H:MM:SS, or pass --map "+c.field+"=COLUMN:h or :m")
	}
	return span, about(c.field, err)
}

func (c *column) optionalDuration(cells []string) (cluster.Millis, error) {
	if text := c.optional(cells); text != "" {
		return c.duration(text)
	}
	return 0, nil
}

func (c *column) amount(cells []string) (cluster.Amount, error) {
	text, err := c.measured(c.cell(cells))
	if err != nil {
		return 0, about(c.field, err)
	}
	amount, err := units.Amount(c.field, text, units.Up)
	if err != nil || c.second < 0 {
		return amount, about(c.field, err)
	}
	if text, err = c.plain(cells[c.second]); err != nil {
		return 0, about(c.field, err)
	}
	factor, err := units.Amount("", text, units.Up)
	if err != nil {
		return 0, about(c.field, err)
	}
	// Both are in Units, so the product has one Unit too many.
	product := new(big.Int).Mul(big.NewInt(int64(amount)), big.NewInt(int64(factor)))
	product.Add(product, big.NewInt(int64(cluster.Unit-1))).Quo(product, big.NewInt(int64(cluster.Unit)))
	if product.Cmp(big.NewInt(int64(cluster.MaxAmount))) > 0 {
		return 0, fault.Usage(c.field+" is above the limit of "+cluster.MaxAmount.String(), "give its unit in --map")
	}
	return cluster.Amount(product.Int64()), nil
}

// settleMarks gives each column of numbers its decimal mark: that of the flag, else the one
// that its own cells prove, else the one that the other columns agree on.
func settleMarks(t *table, sample [][]string, columns []*column) {
	var proved notation.Mark
	for _, c := range columns {
		for _, cells := range sample {
			if text := c.cell(cells); c.mark == 0 && strings.ContainsAny(text, ".,") {
				text, _ = notation.CutCurrency(text)
				c.mark = notation.MarkOf(text)
			}
		}
		proved |= c.mark
	}
	for _, c := range columns {
		c.mark = cmp.Or(t.in.Decimal, c.mark, proved)
		if c.mark == 0 && t.Delimiter == ',' && !hasComma(sample, c) {
			c.mark = notation.Point
		}
	}
}

func hasComma(sample [][]string, c *column) bool {
	for _, cells := range sample {
		if strings.Contains(c.cell(cells), ",") {
			return true
		}
	}
	return false
}
