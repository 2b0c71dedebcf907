package csvtrace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// hoursByPeriod holds the words for a price's period. A month is 730 hours, as on price lists.
var hoursByPeriod = map[string]float64{
	"s": 1.0 / 3600, "sec": 1.0 / 3600, "second": 1.0 / 3600, "m": 1.0 / 60, "min": 1.0 / 60, "minute": 1.0 / 60,
	"h": 1, "hr": 1, "hour": 1, "hourly": 1, "d": 24, "day": 24, "daily": 24, "week": 168, "weekly": 168,
	"mo": 730, "month": 730, "monthly": 730, "yr": 8760, "year": 8760, "yearly": 8760, "annual": 8760,
	"heure": 1, "horaire": 1, "jour": 24, "mois": 730, "mensuel": 730, "annuel": 8760, "stunde": 1, "monat": 730, "monatlich": 730, "jahr": 8760,
}

// totalWords mark a heading as that of a sum billed, which is no rate.
var totalWords = []string{"total", "amount", "billed", "invoiced", "charged", "paid", "revenue", "montant", "betrag"}

func hasAnyWord(heading string, words []string) bool {
	return slices.ContainsFunc(wordsOf(heading), func(word string) bool { return slices.Contains(words, word) })
}

// periodIn returns the period that a unit or a heading names, or "". Words shorter than
// shortest count only after a slash.
func periodIn(text string, shortest int) string {
	if slash := strings.LastIndexByte(text, '/'); slash >= 0 {
		text, shortest = text[slash:], 1
	}
	for _, word := range slices.Backward(wordsOf(text)) {
		if len(word) >= shortest && hoursByPeriod[word] > 0 {
			return word
		}
	}
	return ""
}

// settlePricePeriod finds what time a price is for, from its unit or else its heading.
func (r *reader) settlePricePeriod() error {
	c := r.price
	if r.hoursPerPrice = 1; !c.Present() {
		return nil
	}
	if c.Unit == "" && hasAnyWord(c.Heading, []string{"cents", "centimes", "pence"}) {
		r.trace.Notice(spelling.Quote(c.Heading) + " is read as it stands, so revenue is in cents; give costs and other prices in cents too")
	}
	_, currency := notation.CutCurrency("1" + c.Unit)
	period, asTotal := periodIn(c.Unit, 1), reading.Mapping{{Field: "total_price", Source: c.Heading}}.Flag()
	switch {
	case r.bills != nil && (c.Unit == "" || currency != ""):
		return nil
	case r.bills != nil:
		return fault.At(r.table.In.Name, r.table.Line, "a total_price has no unit such as "+spelling.Quote(c.Unit), "map a rate to price_per_hour")
	case period != "":
	case c.Unit != "" && currency == "":
		return fault.At(r.table.In.Name, r.table.Line, "unknown unit "+spelling.Quote(c.Unit)+" for "+c.Field,
			"give s, m, h, d, month or year with --map price_per_hour=COLUMN:UNIT; for a sum billed, pass "+asTotal)
	default:
		if period = periodIn(c.Heading, len("hr")); hoursByPeriod[period] == 1 {
			return nil
		}
		asRate := reading.Mapping{{Field: c.Field, Source: c.Heading + ":" + cmp.Or(period, "h")}}.Flag()
		switch {
		case hasAnyWord(c.Heading, totalWords):
			return fault.At(r.table.In.Name, r.table.Line, spelling.Quote(c.Heading)+" sounds like a sum billed, not a price for an hour",
				"pass "+asTotal+" if it is, or else "+asRate)
		case period != "":
			r.trace.Notice(fmt.Sprintf("prices are read as for %g hours, as the heading %s says", hoursByPeriod[period], spelling.Quote(c.Heading)))
		case c.IsRenamed():
			r.trace.Notice(spelling.Quote(c.Heading) + " is read as the price of an hour; if it is the sum billed, pass " + asTotal +
				"; for a month, " + reading.Mapping{{Field: c.Field, Source: c.Heading + ":month"}}.Flag())
		}
	}
	r.hoursPerPrice = cmp.Or(hoursByPeriod[period], 1)
	return nil
}

// hourlyPrice reads a price, which may name its own period: "$5/month".
func (r *reader) hourlyPrice(text string) (float64, error) {
	hours := r.hoursPerPrice
	if sum, period, found := strings.Cut(text, "/"); found {
		if own := hoursByPeriod[strings.ToLower(strings.TrimSpace(period))]; own > 0 {
			text, hours = strings.TrimSpace(sum), own
		}
	}
	number, err := r.bareSum(text)
	if err != nil {
		return 0, err
	}
	price, err := notation.Number(number)
	return min(price/hours, notation.MaxNumber), err
}

// bareSum returns a sum of money as a plain number.
func (r *reader) bareSum(text string) (string, error) {
	number, currency := notation.CutCurrency(text)
	if r.currency == "" {
		r.currency = strings.Clone(currency)
	} else if currency != "" && !strings.EqualFold(currency, r.currency) {
		return "", fault.Usage(spelling.Quote(text)+" is not in "+r.currency+", as earlier prices are", "convert all prices to one currency, and write it alike")
	}
	return r.price.Plain(number)
}

// negativeSum matches -5.00, €-5, 5.00-, (5.00) and 5.00 CR, but not an amount of zero or the "$ -" that stands for it.
var negativeSum = regexp.MustCompile(`^[^\d]*[-−(].*[1-9]|[1-9][\d.,]*\s*([-−]|CR\b)`)

// isCredit reports whether a sum billed is money paid back. Such a row is no request.
func isCredit(text string) bool {
	_, err := notation.Number(text)
	return err != nil && negativeSum.MatchString(text)
}

// takeBill moves a row's total from its cells to the bills, so that like rows still share a shape.
func (r *reader) takeBill(cells []string, e *reading.Entry) error {
	start := e.Arrival + e.Wait
	r.bills.see(start, e.Lifetime)
	text := r.price.Optional(cells)
	if text == "" {
		return nil
	}
	number, err := r.bareSum(text)
	if err != nil {
		return err
	}
	total, err := notation.Number(number)
	_, decimals, _ := strings.Cut(number, ".")
	r.bills.add(bill{row: r.trace.Rows, start: start, total: total}, len(decimals))
	cells[r.price.Index] = "0"
	return err
}
