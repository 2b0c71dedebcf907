package units

import (
	"math"

	"github.com/usher/usher/internal/notation"
)

// Price parses a sum with a decimal point, with or without its currency.
func Price(text string) (float64, error) {
	number, _ := notation.CutCurrency(text)
	return notation.Number(number)
}

// NoPrice stands for a price that was not given and cannot be derived. It is the negative
// zero, which Price never returns: it counts as 0, yet can be told from a price of 0.
func NoPrice() float64 { return math.Copysign(0, -1) }

// IsPrice reports whether price is other than NoPrice.
func IsPrice(price float64) bool { return !math.Signbit(price) }
