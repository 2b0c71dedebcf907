// Package units reads admission's own values: amounts of resources, counts, prices and times.
package units

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// Rounding says which way a value goes that falls between two that can be held.
type Rounding int

// Demand rounds Up and capacity Down, so that no node is overfull.
const (
	Down Rounding = iota
	Up
)

const bytesPerGiB = 1 << 30

// multiples are Kubernetes' decimal suffixes. Their case matters: m is not M.
var multiples = map[string]*big.Rat{
	"n": big.NewRat(1, 1e9), "u": big.NewRat(1, 1e6), "m": big.NewRat(1, 1e3),
	"k": big.NewRat(1e3, 1), "K": big.NewRat(1e3, 1), "M": big.NewRat(1e6, 1),
	"G": big.NewRat(1e9, 1), "T": big.NewRat(1e12, 1), "P": big.NewRat(1e15, 1),
}

// sizeBytes holds the suffixes that can only mean a size, in lower case.
var sizeBytes = map[string]int64{
	"b": 1, "bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
}

// IsSize reports whether a resource is measured in GiB.
func IsSize(resource string) bool {
	name := spelling.Fold(resource)
	return name == "memory" || name == "disk" || name == "ephemeralstorage" || strings.HasPrefix(name, "hugepages")
}

// IsSoldAsBinary reports whether a decimal unit means the binary one: 64 GB of memory are 64 GiB.
func IsSoldAsBinary(resource, unit string) bool {
	return len(unit) == len("GB") && slices.Contains([]string{"kb", "mb", "gb", "tb"}, strings.ToLower(unit)) && spelling.Fold(resource) == "memory"
}

// Amount parses an amount of a resource exactly: "2", "500m", "64Gi". A bare size is in GiB.
func Amount(resource, text string, rounding Rounding) (cluster.Amount, error) {
	if value, ok := notation.Thousandths(text); ok && value <= int64(cluster.MaxAmount/cluster.Unit)*1000 {
		return cluster.Amount(value) * (cluster.Unit / 1000), nil
	}
	return amount(resource, text, rounding, false)
}

// Quantity parses an amount as Kubernetes writes it: a bare size is in bytes.
func Quantity(resource, text string, rounding Rounding) (cluster.Amount, error) {
	return amount(resource, text, rounding, true)
}

func amount(resource, text string, rounding Rounding, bareIsBytes bool) (cluster.Amount, error) {
	const fix = "write an amount such as 2, 0.5, 500m or 64Gi"
	value, suffix, err := notation.CutNumber(text, fix)
	if err != nil {
		return 0, err
	}
	size, lower := IsSize(resource), strings.ToLower(suffix)
	switch multiple := multiples[suffix]; {
	case suffix == "":
		size = size && bareIsBytes
	case size && !bareIsBytes && suffix == "m":
		return 0, notation.Fault(text, "is in thousandths of a byte", "write Mi for mebibytes")
	case multiple != nil:
		value.Mul(value, multiple)
	case IsSoldAsBinary(resource, suffix):
		value.Mul(value, big.NewRat(sizeBytes[lower[:1]+"i"], 1))
	case sizeBytes[lower] > 0 && spelling.Fold(resource) != "cpu":
		value.Mul(value, big.NewRat(sizeBytes[lower], 1))
		size = true
	case size || !isCounted(lower):
		return 0, notation.Fault(text, "has a unit that does not suit "+resource, fix)
	}
	// A vendor's resource does not say that it is in bytes, but no count is so large.
	if size || bareIsBytes && strings.Contains(resource, "/") && value.Cmp(big.NewRat(int64(cluster.MaxAmount/cluster.Unit), 1)) > 0 {
		value.Quo(value, big.NewRat(bytesPerGiB, 1))
	}
	exact, ok := round(value.Mul(value, big.NewRat(int64(cluster.Unit), 1)), rounding, int64(cluster.MaxAmount))
	if !ok {
		return 0, notation.Fault(text, "is above the limit of "+cluster.MaxAmount.String(), "a size with no unit is in GiB: give its unit, as in 512Mi")
	}
	return cluster.Amount(exact), nil
}

func isCounted(word string) bool {
	switch strings.TrimSuffix(word, "s") {
	case "core", "cpu", "vcpu", "gpu":
		return true
	}
	return false
}

// round returns value as a whole number, and whether that is within limit.
func round(value *big.Rat, rounding Rounding, limit int64) (int64, bool) {
	whole, rest := new(big.Int).QuoRem(value.Num(), value.Denom(), new(big.Int))
	if rounding == Up && rest.Sign() > 0 {
		whole.Add(whole, big.NewInt(1))
	}
	return whole.Int64(), whole.IsInt64() && whole.Int64() <= limit
}

// Count parses a whole number from 1 to limit.
func Count(text string, limit int) (int, error) {
	value, err := notation.Number(text)
	if err != nil || value != math.Trunc(value) || value < 1 || value > float64(limit) {
		return 0, notation.Fault(text, "is not a count", "write a whole number from 1 to "+strconv.Itoa(limit))
	}
	return int(value), nil
}
