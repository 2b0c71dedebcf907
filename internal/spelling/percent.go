package spelling

import (
	"strconv"
	"strings"
)

// mostDecimals of a percentage tell one request in a trillion from none.
const mostDecimals = 10

func percentTo(share float64, decimals int) string {
	return strconv.FormatFloat(100*share, 'f', decimals, 64)
}

// Percent writes a share with one decimal, or with as many more as keep it from reading as none or as all.
func Percent(share float64) string { return PercentAgainst(share, 0) }

// PercentAgainst is Percent for a share that is held to a limit. It has at least the limit's decimals, and enough of them
// that a share above the limit reads as above it: 1.04% against 1%, and not 1.0%.
func PercentAgainst(share, limit float64) string {
	_, fraction, _ := strings.Cut(strings.TrimSuffix(ExactPercent(limit), "%"), ".")
	decimals := max(len(fraction), 1)
	hides := func(low, high float64) bool {
		return percentTo(low, decimals) == percentTo(high, decimals) && high-low > 1e-12
	}
	for decimals < mostDecimals && (hides(0, share) || hides(share, 1) || hides(limit, share)) {
		decimals++
	}
	return percentTo(share, decimals) + "%"
}

// ExactPercent writes a share that a user has set as they would: 20% or 0.04%. It keeps six digits.
func ExactPercent(share float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*share, 'g', 6, 64), 64) // it parses what it has written
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}
