package units

import (
	"math"
	"regexp"
	"strings"
)

const currencyPattern = `[A-Z]{0,2}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč`

var (
	leadingCurrency  = regexp.MustCompile(`^(-?)(` + currencyPattern + `)\p{Zs}*(-?[\d.,].*)$`)
	trailingCurrency = regexp.MustCompile(`^(.*\d)\p{Zs}*(` + currencyPattern + `)$`)
)

// CutCurrency splits "$0.50" or "0,50 EUR" into the number and the currency, if there is one.
func CutCurrency(text string) (number, currency string) {
	if text == "" || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return text, ""
	}
	if match := leadingCurrency.FindStringSubmatch(text); match != nil {
		return match[1] + match[3], match[2]
	}
	if match := trailingCurrency.FindStringSubmatch(text); match != nil {
		return match[1], match[2]
	}
	return strings.TrimSpace(text), ""
}

// NoPrice stands for a price that was not given and cannot be derived. It is the negative
// zero, which Number never returns: it counts as 0, yet can be told from a price of 0.
func NoPrice() float64 { return math.Copysign(0, -1) }

// IsPrice reports whether price is other than NoPrice.
func IsPrice(price float64) bool { return !math.Signbit(price) }
