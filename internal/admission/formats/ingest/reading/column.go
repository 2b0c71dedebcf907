package reading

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

// Percent is the unit of an amount in hundredths.
const Percent = "percent"

// A Column says where a field is, and how its cells are written.
type Column struct {
	Field   string
	Heading string
	Index   int    // -1 when the file has none
	Second  int    // a column that multiplies an amount or gives a date its time, or -1
	Divisor int    // the column of the copies, if its amounts are totals over them; else -1
	Zero    bool   // no request needs this resource
	Unit    string // of bare numbers
	Mark    notation.Mark
}

// Present reports whether the file has the column.
func (c *Column) Present() bool { return c.Index >= 0 }

// IsRenamed reports whether the column is another program's, found by --map.
func (c *Column) IsRenamed() bool {
	return c.Present() && spelling.Fold(c.Heading) != spelling.Fold(c.Field)
}

// Cell returns the column's cell of a row, or "" if the file has no such column.
func (c *Column) Cell(cells []string) string {
	if c.Index < 0 {
		return ""
	}
	return cells[c.Index]
}

// Text is Cell for a name.
func (c *Column) Text(cells []string) string { return csvcell.Unescape(c.Cell(cells)) }

// Optional is Cell, with the ways in which exports write "no value" as empty.
func (c *Column) Optional(cells []string) string {
	switch text := c.Cell(cells); text {
	case "-", "NULL", "null", "None", "N/A", "n/a", "NA", `\N`:
		return ""
	default:
		return text
	}
}

// OptionalTime is Optional for a column of times, where logs and data frames have more ways to write none.
func (c *Column) OptionalTime(cells []string) string {
	switch text := c.Optional(cells); text {
	case "NaN", "nan", "NaT", "Unknown":
		return ""
	default:
		return text
	}
}

// Flag reads true or false, which an empty cell is too.
func (c *Column) Flag(cells []string) (bool, error) {
	text := c.Optional(cells)
	if text == "" {
		return false, nil
	}
	flag, err := units.Flag(text)
	return flag, About(c.Field, err)
}

// Plain returns a number with a decimal point and no grouping.
func (c *Column) Plain(text string) (string, error) {
	return c.Mark.Plain(text, "pass --decimal point or --decimal comma, and write all numbers that way")
}

// measured returns text as a plain number, with the column's unit unless it has its own.
func (c *Column) measured(text string) (string, error) {
	text, err := c.Plain(text)
	if c.Unit != "" && text != "" && strings.Trim(text, "0123456789.+-eE") == "" {
		text += strings.Replace(c.Unit, Percent, "e-2", 1)
	}
	return text, err
}

// PlainSeconds reads the usual cell of a large trace quickly: seconds, with no unit, sign or grouping.
func (c *Column) PlainSeconds(text string) (cluster.Millis, bool) {
	millis, ok := notation.Thousandths(text)
	return cluster.Millis(millis), ok && c.Unit == "" && (c.Mark == notation.Point || !strings.Contains(text, "."))
}

// Duration reads a duration, or a number in the column's unit.
func (c *Column) Duration(text string) (cluster.Millis, error) {
	if span, ok := c.PlainSeconds(text); ok {
		return span, nil
	}
	if c.Unit != "" && strings.Count(text, ":") == 1 { // the unit says whether 1:30 starts with hours or minutes
		switch unit, _ := units.Duration("1" + c.Unit); unit {
		case cluster.Hour:
			text += ":00"
		case cluster.Minute:
			text = "0:" + text
		default:
		}
	}
	text, err := c.measured(text)
	if err != nil {
		return 0, About(c.Field, err)
	}
	span, err := units.Duration(text)
	if err != nil && text != "" && strings.Trim(text, "0123456789") == "" {
		err = notation.Fault(text, "is over 3,000 years in seconds", "give its unit, as in --map "+c.Field+"=COLUMN:ms")
	}
	if err != nil && strings.Count(text, ":") == 1 && strings.Trim(text, "0123456789:") == "" {
		err = notation.Fault(text, "may be hours and minutes, or minutes and seconds", "write H:MM:SS, or pass --map "+c.Field+"=COLUMN:h or :m")
	}
	return span, About(c.Field, err)
}

// OptionalDuration is 0 for an empty cell.
func (c *Column) OptionalDuration(cells []string) (cluster.Millis, error) {
	if text := c.Optional(cells); text != "" {
		return c.Duration(text)
	}
	return 0, nil
}

// Amount reads an amount of the resource that the column is for.
func (c *Column) Amount(cells []string) (cluster.Amount, error) {
	text, err := c.measured(c.Cell(cells))
	if err != nil {
		return 0, About(c.Field, err)
	}
	amount, err := units.Amount(c.Field, text, units.Up)
	if err != nil || c.Second < 0 {
		return amount, About(c.Field, err)
	}
	if text, err = c.Plain(cells[c.Second]); err != nil {
		return 0, About(c.Field, err)
	}
	factor, err := units.Amount("", text, units.Up)
	if err != nil {
		return 0, About(c.Field, err)
	}
	// Both are in Units, so the product has one Unit too many.
	product := new(big.Int).Mul(big.NewInt(int64(amount)), big.NewInt(int64(factor)))
	product.Add(product, big.NewInt(int64(cluster.Unit-1))).Quo(product, big.NewInt(int64(cluster.Unit)))
	if product.Cmp(big.NewInt(int64(cluster.MaxAmount))) > 0 {
		return 0, fault.Usage(c.Field+" is above the limit of "+cluster.MaxAmount.String(), "give its unit in --map")
	}
	return cluster.Amount(product.Int64()), nil
}

// SettleMarks gives each column of numbers its decimal mark: that of the flag, else the one
// that its own cells prove, else the one that the other columns agree on.
func SettleMarks(t *Table, sample [][]string, columns []*Column) {
	var proved notation.Mark
	for _, c := range columns {
		for _, cells := range sample {
			if text := c.Cell(cells); c.Mark == 0 && strings.ContainsAny(text, ".,") {
				text, _ = notation.CutCurrency(text)
				c.Mark = notation.MarkOf(text)
			}
		}
		proved |= c.Mark
	}
	for _, c := range columns {
		c.Mark = cmp.Or(t.In.Decimal, c.Mark, proved)
		if c.Mark == 0 && t.Delimiter == ',' && !hasComma(sample, c) {
			c.Mark = notation.Point
		}
	}
}

func hasComma(sample [][]string, c *Column) bool {
	for _, cells := range sample {
		if strings.Contains(c.Cell(cells), ",") {
			return true
		}
	}
	return false
}
