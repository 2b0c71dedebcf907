// Package units parses numbers, amounts, durations and dates as people write them.
// Its errors are input faults that start with the text at fault, for textfile.Locate.
package units

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// Rounding says which way a value goes that falls between two that can be held.
type Rounding int

// Demand rounds Up and capacity Down, so that no node is overfull; time goes to the Nearest.
const (
	Down Rounding = iota
	Up
	Nearest
)

// These bound the work of exact arithmetic, as the exponent's three digits do.
const maxNumberLength = 100

var leadingNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?`)

func bad(text, cause, fix string) error {
	if text == "" {
		return fault.Usage("is empty", fix)
	}
	return fault.Usage(spelling.Quote(text)+" "+cause, fix)
}

// cutNumber splits text into an exact number, which is not negative, and what follows it.
func cutNumber(text, fix string) (value *big.Rat, rest string, err error) {
	digits := leadingNumber.FindString(text)
	if digits == "" || len(digits) > maxNumberLength {
		return nil, "", bad(text, "is not a finite number", fix)
	}
	value, ok := new(big.Rat).SetString(digits)
	if !ok {
		return nil, "", bad(text, "is not a finite number", fix)
	}
	if value.Sign() < 0 {
		return nil, "", bad(text, "is negative", "write 0 or more")
	}
	return value, strings.TrimSpace(text[len(digits):]), nil
}

// round returns value as a whole number, and whether that is within limit.
func round(value *big.Rat, rounding Rounding, limit int64) (int64, bool) {
	whole, rest := new(big.Int).QuoRem(value.Num(), value.Denom(), new(big.Int))
	if rounding == Up && rest.Sign() > 0 || rounding == Nearest && rest.Lsh(rest, 1).Cmp(value.Denom()) >= 0 {
		whole.Add(whole, big.NewInt(1))
	}
	return whole.Int64(), whole.IsInt64() && whole.Int64() <= limit
}

// thousandths reads the commonest numbers, such as 12 and 0.125, without allocating.
func thousandths(text string) (value int64, ok bool) {
	const mostWholeDigits = 11
	whole, part, _ := strings.Cut(text, ".")
	if whole == "" || len(whole) > mostWholeDigits || len(part) > 3 || !allDigits(whole) || !allDigits(part) {
		return 0, false
	}
	for i := range len(whole) {
		value = value*10 + int64(whole[i]-'0')
	}
	for i := range 3 {
		value *= 10
		if i < len(part) {
			value += int64(part[i] - '0')
		}
	}
	return value, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func allDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return true
}

// MaxNumber bounds prices and rates, so that sums of them stay finite.
const MaxNumber = 1e15

// Number parses a finite number from 0 to MaxNumber.
func Number(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0) || strings.ContainsAny(text, "xX_"):
		return 0, bad(text, "is not a finite number", "write a number such as 0.5")
	case value < 0:
		return 0, bad(text, "is negative", "write 0 or more")
	case value > MaxNumber:
		return 0, bad(text, "is too large", "the most is 1e15")
	}
	return math.Abs(value), nil // "-0" is 0
}

// Count parses a whole number from 1 to limit.
func Count(text string, limit int) (int, error) {
	value, err := Number(text)
	if err != nil || value != math.Trunc(value) || value < 1 || value > float64(limit) {
		return 0, bad(text, "is not a count", "write a whole number from 1 to "+strconv.Itoa(limit))
	}
	return int(value), nil
}
