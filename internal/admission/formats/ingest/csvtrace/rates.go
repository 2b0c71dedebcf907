package csvtrace

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A tariff says how long a request is billed for: its time rounded up to a step, and no less than a minimum.
type tariff struct {
	step, minimum cluster.Millis
	name          string
}

// tariffs are those that are tried on a file. The first bills the time as it is.
var tariffs = []tariff{
	{step: 1},
	{step: cluster.Hour, name: "by the started hour"},
	{step: cluster.Day, name: "by the started day"},
	{step: 1, minimum: 10 * cluster.Minute, name: "for at least ten minutes"},
	{step: 1, minimum: cluster.Hour, name: "for at least an hour"},
	{step: 1, minimum: cluster.Day, name: "for at least a day"},
}

// hours returns the hours billed, of all the copies together.
func (t tariff) hours(b *bill) float64 {
	return max((b.ran+t.step-1)/t.step*t.step, t.minimum).Hours() * b.copies
}

// A pricing is a tariff with the rounding of a file's sums.
type pricing struct {
	tariff
	rounding float64
}

// explains reports whether a rate gives a bill's sum. Times may be rounded to the minute, and the rate is itself a rounded sum's.
func (p pricing) explains(rate float64, b *bill) bool {
	anHour, excess := rate*b.copies, b.total-rate*p.hours(b)
	if b.stillRunning && excess > 0 { // the export may be a little later than its last time
		excess = max(excess-anHour, 0)
	}
	return math.Abs(excess) <= p.rounding+anHour/60+b.total/1000
}

// mean returns the rate of some bills together.
func (p pricing) mean(bills []*bill) float64 {
	var total, hours float64
	for _, b := range bills {
		total, hours = total+b.total, hours+p.hours(b)
	}
	return total / hours
}

// commonest splits bills, which are in order of time run, by whether the rate that explains most of them does.
func (p pricing) commonest(bills []*bill) (explained, rest []*bill) {
	const candidates, judges = 24, 2000
	best, most := 0.0, -1
	stride := len(bills)/judges + 1
	for k := range min(candidates, len(bills)) { // the longest first, whose rates are the least rounded
		rate, count := p.mean(bills[len(bills)-1-k*len(bills)/min(candidates, len(bills)):][:1]), 0
		for i := 0; i < len(bills); i += stride {
			if p.explains(rate, bills[i]) {
				count++
			}
		}
		if count > most {
			best, most = rate, count
		}
	}
	for _, b := range bills {
		if p.explains(best, b) {
			explained = append(explained, b)
		} else {
			rest = append(rest, b)
		}
	}
	return explained, rest
}

// rates returns the list prices behind the bills of one kind, which are in order of time run. The usual one is first.
// Another counts only if brief and long requests pay it alike, as with a discount. A rate that went with
// a length of stay, as under a cap or a minimum charge, would tell a policy the lifetime.
// It also returns how many of the bills those rates explain.
func (p pricing) rates(bills []*bill) (rates []float64, explained int) {
	const mostRates, fewestBills = 32, 3
	usual, rest := p.commonest(bills)
	rates, explained = []float64{p.mean(usual)}, len(usual)
	for try := 0; try < mostRates && len(rest) >= fewestBills; try++ {
		var others []*bill
		others, rest = p.commonest(rest)
		if len(others) >= fewestBills && stayAlike(others, usual) {
			rates, explained = append(rates, p.mean(others)), explained+len(others)
		}
	}
	if explained*10 < len(bills)*9 { // the others may be chance
		return rates[:1], len(usual)
	}
	return rates, explained
}

// fittedRates returns one rate for each kind, where no tariff explains the file. It fits
//
//	sum = rate of the kind × factor of the time run × hours run
//
// by turns, so that a kind's rate does not show whether its few requests happened to be brief.
// The rates are then scaled to earn all that was billed.
func fittedRates(kinds []kind) []float64 {
	const rounds, bandsPerDoubling = 30, 4
	band := func(b *bill) int { return int(bandsPerDoubling * math.Log2(float64(b.ran))) }
	rates, factors := make([]float64, len(kinds)), slices.Repeat([]float64{1}, 64*bandsPerDoubling)
	var billed, earned float64
	for range rounds {
		sums, expected := make([]float64, len(factors)), make([]float64, len(factors))
		billed, earned = 0, 0
		for k, alike := range kinds {
			var sum, hours float64
			for _, b := range alike.timed {
				sum, hours = sum+b.total, hours+factors[band(b)]*b.ran.Hours()*b.copies
			}
			rates[k] = sum / cmp.Or(hours, 1)
			for _, b := range alike.timed {
				atRate := rates[k] * b.ran.Hours() * b.copies
				sums[band(b)], expected[band(b)] = sums[band(b)]+b.total, expected[band(b)]+atRate
				billed, earned = billed+b.total, earned+atRate
			}
		}
		for i := range factors {
			factors[i] = sums[i] / cmp.Or(expected[i], 1)
		}
	}
	for k := range rates {
		rates[k] *= billed / cmp.Or(earned, 1)
	}
	return rates
}

// stayAlike reports whether two groups of bills, in order of time run, ran for much the same range of times.
func stayAlike(some, usual []*bill) bool {
	at := func(bills []*bill, share float64) cluster.Millis {
		return bills[int(share*float64(len(bills)-1)+0.5)].ran
	}
	isNarrow := func(bills []*bill) bool { return at(bills, 1) < at(bills, 0)*3/2 }
	return at(some, 0.1) <= at(usual, 0.8) && at(some, 0.9) >= at(usual, 0.2) && (!isNarrow(some) || isNarrow(usual))
}
