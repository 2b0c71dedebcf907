package units

import (
	"math"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Flag parses true or false, as people, databases and spreadsheets in the commoner languages write them.
func Flag(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "1", "1.0", "1,0", "t", "y", "on", "x", "wahr", "ja", "vrai", "oui", "verdadero", "vero", "sí", "si":
		return true, nil
	case "false", "no", "0", "0.0", "0,0", "f", "n", "off", "falsch", "nein", "faux", "non", "falso":
		return false, nil
	}
	return false, notation.Fault(text, "is neither true nor false", "write one of the two")
}

// Evictable parses a Flag, or the name that a cloud gives to either class of service.
func Evictable(text string) (bool, error) {
	switch spelling.Fold(text) {
	case "spot", "preemptible", "preemptable", "evictable", "interruptible", "lowpriority":
		return true, nil
	case "ondemand", "regular", "standard", "normal", "reserved":
		return false, nil
	}
	return Flag(text)
}

// PriorityTier parses a whole number of 32 bits, which may be negative.
func PriorityTier(text string) (int32, error) {
	tier, err := strconv.ParseFloat(strings.Replace(text, "−", "-", 1), 64)
	if err != nil || tier != math.Trunc(tier) || tier < math.MinInt32 || tier > math.MaxInt32 {
		return 0, notation.Fault(text, "is not a whole number within ±2,147,483,647", "write a higher number for what starts first, such as 0, 1 or -1")
	}
	return int32(tier), nil
}
