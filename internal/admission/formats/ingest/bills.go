package ingest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/spelling"
)

// A bill is what one request paid in all.
type bill struct {
	row   int
	start cluster.Millis
	total float64
	// Of all its copies together; 0 where it ran too briefly to show a rate.
	hours float64
}

func (b bill) rate() float64 { return b.total / b.hours }

// bills turns sums billed into hourly prices. A sum is rounded, so sum/hours alone would give like
// requests unlike prices, and the briefest of them wild ones. Those that their kind's usual rate
// explains, to within the rounding, therefore share that rate.
type bills struct {
	all      []bill
	decimals int            // the most that any sum has
	latest   cluster.Millis // a request that still runs is billed up to here
}

func (b *bills) see(start, lifetime cluster.Millis) {
	if b.latest = max(b.latest, start); lifetime != stillRunning {
		b.latest = max(b.latest, start+lifetime)
	}
}

func (b *bills) add(one bill, decimals int) {
	b.all, b.decimals = append(b.all, one), max(b.decimals, decimals)
}

// settle prices the rows that have a bill.
func (b *bills) settle(trace *builder) error {
	type kind struct {
		typeName string
		demand   *cluster.Amount // equal demands share their vector
	}
	var kinds [][]bill
	places := map[kind]int{}
	for _, one := range b.all {
		e := trace.at(one.row)
		one.hours = b.billedTime(one, e.lifetime).Hours() * float64(e.shape.request.Count)
		k := kind{typeName: e.shape.typeName}
		if demand := e.shape.request.Demand; len(demand) > 0 {
			k.demand = &demand[0]
		}
		if _, found := places[k]; !found {
			places[k], kinds = len(kinds), append(kinds, nil)
		}
		kinds[places[k]] = append(kinds[places[k]], one)
	}
	unusual := 0
	for _, alike := range kinds {
		unusual += b.price(trace, alike)
	}
	trace.notice("hourly prices are total_price over the hours run, and like requests share one where only rounding parts them")
	if unusual > 0 {
		trace.notice(fmt.Sprintf("%d of %s paid an unusual rate for their type and size, and keep it; if that comes from a minimum charge or a cap, "+
			"it tells a policy how long they will stay: price the types in the cluster file instead", unusual, spelling.Counted(len(b.all), "request")))
	}
	return trace.interrupted()
}

// billedTime is 0 where the time is too short, or too uncertain, to divide by.
func (b *bills) billedTime(one bill, lifetime cluster.Millis) cluster.Millis {
	shortest := cluster.Minute
	if lifetime == stillRunning { // the export may be a little later than its last time
		lifetime, shortest = b.latest-one.start, cluster.Hour
	}
	if lifetime < shortest {
		return 0
	}
	return lifetime
}

// price prices the requests of one kind, and returns how many keep a rate of their own.
func (b *bills) price(trace *builder, alike []bill) (unusual int) {
	median, rounding := medianRate(alike), math.Pow10(-max(b.decimals, 2))
	isUsual := func(one bill) bool {
		// The times may be rounded to the minute, and the median is itself a rounded sum's.
		e := trace.at(one.row)
		anHour, excess := median*float64(e.shape.request.Count), one.total-median*one.hours
		if e.lifetime == stillRunning && excess > 0 {
			excess = max(excess-anHour, 0)
		}
		return one.hours == 0 || math.Abs(excess) <= rounding+anHour/60+one.total/1000
	}
	var total, hours float64
	for _, one := range alike {
		if one.hours > 0 && isUsual(one) {
			total, hours = total+one.total, hours+one.hours
		}
	}
	if hours == 0 { // none shows a rate, so each counts as an hour
		for _, one := range alike {
			total, hours = total+one.total, hours+float64(trace.at(one.row).shape.request.Count)
		}
	}
	priced := map[*shape]*shape{}
	for _, one := range alike {
		e := trace.at(one.row)
		if !isUsual(one) {
			e.shape = e.shape.pricedAt(one.rate())
			unusual++
			continue
		}
		if priced[e.shape] == nil {
			priced[e.shape] = e.shape.pricedAt(total / hours)
		}
		e.shape = priced[e.shape]
	}
	return unusual
}

// medianRate returns the rate of the middle hour billed, or 0 if there is none.
func medianRate(alike []bill) float64 {
	timed, hours := slices.DeleteFunc(slices.Clone(alike), func(one bill) bool { return one.hours == 0 }), 0.0
	slices.SortFunc(timed, func(x, y bill) int { return cmp.Compare(x.rate(), y.rate()) })
	for _, one := range timed {
		hours += one.hours
	}
	for below, i := 0.0, 0; i < len(timed); i++ {
		if below += timed[i].hours; below >= hours/2 {
			return timed[i].rate()
		}
	}
	return 0
}

// pricedAt returns a copy of s with that price, to six digits.
func (s *shape) pricedAt(price float64) *shape {
	own := *s
	own.request.PricePerHour, _ = strconv.ParseFloat(strconv.FormatFloat(min(price, units.MaxNumber), 'g', 6, 64), 64)
	return &own
}
