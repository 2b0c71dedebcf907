// Package notation parses numbers, durations and dates as people write them.
// Its errors are input faults that start with the text at fault, for textfile.Locate.
package notation

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// This bounds the work of exact arithmetic, as the exponent's three digits do.
const maxNumberLength = 100

var leadingNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?`)

// Fault returns what is wrong with a value, in the form that every parser of one uses.
func Fault(text, cause, fix string) error {
	if text == "" {
		return fault.Usage("is empty", fix)
	}
	if !utf8.ValidString(text) {
		return fault.Usage(spelling.Quote(text)+" is not UTF-8", textfile.EncodingFix)
	}
	return fault.Usage(spelling.Quote(text)+" "+cause, fix)
}

// CutNumber splits text into an exact number, which is not negative, and what follows it.
func CutNumber(text, fix string) (value *big.Rat, rest string, err error) {
	digits := leadingNumber.FindString(text)
	if digits == "" || len(digits) > maxNumberLength {
		return nil, "", Fault(text, "is not a finite number", fix)
	}
	value, ok := new(big.Rat).SetString(digits)
	if !ok {
		return nil, "", Fault(text, "is not a finite number", fix)
	}
	if value.Sign() < 0 {
		return nil, "", Fault(text, "is negative", "write 0 or more")
	}
	return value, strings.TrimSpace(text[len(digits):]), nil
}

// Thousandths reads the commonest numbers, such as 12 and 0.125, without allocating.
func Thousandths(text string) (value int64, ok bool) {
	const mostWholeDigits = 11
	digits := 0
	for ; digits < min(len(text), mostWholeDigits) && isDigit(text[digits]); digits++ {
		value = value*10 + int64(text[digits]-'0')
	}
	part, hasPoint := strings.CutPrefix(text[digits:], ".")
	if digits == 0 || part != "" && (!hasPoint || len(part) > 3 || !allDigits(part)) {
		return 0, false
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
		return 0, Fault(text, "is not a finite number", "write a number such as 0.5")
	case value < 0:
		return 0, Fault(text, "is negative", "write 0 or more")
	case value > MaxNumber:
		return 0, Fault(text, "is too large", "the most is 1e15")
	}
	return math.Abs(value), nil // "-0" is 0
}
