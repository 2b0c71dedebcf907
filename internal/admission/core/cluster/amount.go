// Package cluster holds the vocabulary of admission: amounts, time, nodes and requests.
package cluster

import (
	"strconv"
	"strings"
)

// Amount is an exact quantity of a resource, so that no float drift decides a fit.
type Amount int64

const (
	// Unit is one core, one GiB or one device. It is 2¹⁰·5⁶, so that both a
	// millionth and one MiB of a GiB are whole numbers.
	Unit Amount = 16_000_000
	// MaxAmount bounds one demand or one node's capacity; float64 holds it exactly.
	MaxAmount = 100_000_000 * Unit
	// MaxTotal bounds a cluster's capacity of one resource, so that sums cannot overflow.
	MaxTotal = 100_000_000_000 * Unit
)

// Float returns a in units.
func (a Amount) Float() float64 { return float64(a) / float64(Unit) }

// String returns a in units as an exact decimal, which parses back to a.
func (a Amount) String() string {
	if a < 0 {
		return "-" + (-a).String()
	}
	const tenDigits = 10_000_000_000
	whole, part := int64(a/Unit), int64(a%Unit)*(tenDigits/int64(Unit))
	if part == 0 {
		return strconv.FormatInt(whole, 10)
	}
	return strconv.FormatInt(whole, 10) + "." + strings.TrimRight(strconv.FormatInt(tenDigits+part, 10)[1:], "0")
}

// RoundedUp returns a, which is 0 or more, to a thousandth of a unit, as a demand is put into words.
func (a Amount) RoundedUp() Amount { return (a + Unit/1000 - 1).RoundedDown() }

// RoundedDown is RoundedUp for what is free, so that what falls just short never reads as enough.
func (a Amount) RoundedDown() Amount { return a - a%(Unit/1000) }

// Vector holds one amount per resource, in the order of Spec.Resources.
type Vector []Amount

// Covers reports whether v has at least demand of every resource.
func (v Vector) Covers(demand Vector) bool {
	for j, amount := range demand {
		if v[j] < amount {
			return false
		}
	}
	return true
}

// LargestShare returns the largest share that v takes of any resource that capacity has.
func (v Vector) LargestShare(capacity Vector) float64 {
	share := 0.0
	for j, amount := range v {
		if capacity[j] > 0 {
			share = max(share, float64(amount)/float64(capacity[j]))
		}
	}
	return share
}

// DescribeBriefly is Describe with each amount RoundedUp.
func (v Vector) DescribeBriefly(resources []string) string {
	rounded := make(Vector, len(v))
	for j, amount := range v {
		rounded[j] = amount.RoundedUp()
	}
	return rounded.Describe(resources)
}

// Describe spells out the amounts above zero, as in "2 cpu, 4 memory".
func (v Vector) Describe(resources []string) string {
	var parts []string
	for j, amount := range v {
		if amount > 0 {
			parts = append(parts, amount.String()+" "+resources[j])
		}
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}
