package csvtrace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// A bill is what one request paid in all.
type bill struct {
	entry        *reading.Entry
	row          int
	start, ran   cluster.Millis
	total        float64
	copies       float64
	stillRunning bool
	timed        bool // it ran long enough, and for a time that is known, to show a rate
}

// bills turns sums billed into hourly prices. A policy sees the price, so it must not show how long the request
// ran, as sum/hours would under rounding, a minimum charge or a cap. So each request gets a rate that many share.
type bills struct {
	all      []bill
	decimals int            // the most that any sum has
	latest   cluster.Millis // a request that still runs is billed up to here
}

func (b *bills) see(start, lifetime cluster.Millis) {
	b.latest = max(b.latest, start)
	if lifetime != reading.StillRunning {
		b.latest = max(b.latest, start+lifetime)
	}
}

func (b *bills) add(one bill, decimals int) {
	b.all, b.decimals = append(b.all, one), max(b.decimals, decimals)
}

// A kind is the bills of one type and size. Those that are timed are in order of time run.
type kind struct {
	all, timed []*bill
	rates      []float64
}

func (b *bills) kinds(trace *reading.Builder) (kinds []kind) {
	type key struct {
		typeName string
		demand   *cluster.Amount
	}
	places, firstEnd := map[key]int{}, cluster.Forever
	for i := range b.all {
		one := &b.all[i]
		e := trace.At(one.row)
		one.entry, one.copies, one.ran, one.timed = e, float64(e.Shape.Copies()), e.Lifetime, e.Lifetime >= cluster.Minute
		if e.Lifetime == reading.StillRunning {
			one.ran, one.timed, one.stillRunning = b.latest-one.start, b.latest-one.start >= cluster.Hour, true
		}
		firstEnd = min(firstEnd, one.start+e.Lifetime)
		k := key{typeName: e.Shape.TypeName}
		if demand := e.Shape.Demand(); len(demand) > 0 {
			k.demand = &demand[0]
		}
		if _, found := places[k]; !found {
			places[k], kinds = len(kinds), append(kinds, kind{})
		}
		alike := &kinds[places[k]]
		alike.all = append(alike.all, one)
		if one.timed && !e.Running {
			alike.timed = append(alike.timed, one)
		}
	}
	// A request from before the bill's period may be billed for that period alone, so it shows no rate where others do.
	isOld := func(one *bill) bool { return one.start < min(firstEnd, b.latest)-3*cluster.Day }
	for k := range kinds {
		alike := &kinds[k]
		if recent := slices.DeleteFunc(slices.Clone(alike.timed), isOld); len(recent) > 0 {
			alike.timed = recent
		}
		slices.SortStableFunc(alike.timed, func(x, y *bill) int { return cmp.Compare(x.ran, y.ran) })
	}
	return kinds
}

// likeliestPricing returns the one under which the usual rate of each kind explains the most bills.
func (b *bills) likeliestPricing(kinds []kind) (best pricing) {
	most := -1
	for _, t := range tariffs {
		p, count := pricing{t, math.Pow10(-max(b.decimals, 2))}, 0
		for _, alike := range kinds {
			explained, _ := p.commonest(alike.timed)
			count += len(explained)
		}
		if most < 0 || count > most+max(len(b.all)/100, 2) {
			best, most = p, count
		}
	}
	return best
}

// settle prices the rows that have a bill.
func (b *bills) settle(trace *reading.Builder) error {
	kinds := b.kinds(trace)
	p := b.likeliestPricing(kinds)
	var timed []*bill
	unexplained, compared := 0, 0
	for k := range kinds {
		alike := &kinds[k]
		if len(alike.timed) == 0 { // none shows a rate, so each counts as an hour
			alike.rates = []float64{pricing{tariff: tariff{step: 1, minimum: cluster.Hour}}.mean(alike.all)}
			continue
		}
		var explained int
		alike.rates, explained = p.rates(alike.timed)
		timed = append(timed, alike.timed...)
		unexplained, compared = unexplained+len(alike.timed)-explained, compared+len(alike.timed)-1
	}
	trace.Notice("hourly prices are the rates that the total_price of like requests shows")
	const fewestToFit, enoughBills = 20, 200
	if unexplained*10 > compared && compared >= fewestToFit {
		trace.Notice("the sums follow no simple rate, so each type and size gets one price, which shows no request's lifetime")
		for k, rate := range fittedRates(kinds) {
			if len(kinds[k].timed) > 0 {
				kinds[k].rates = []float64{rate}
			}
			p.price(kinds[k], 1)
		}
		return trace.Interrupted()
	}
	usualMarkup := p.markup(timed)
	for _, alike := range kinds {
		markup := usualMarkup // that of a few bills would give their lifetimes away
		if len(alike.timed) >= enoughBills {
			markup = p.markup(alike.timed)
		}
		p.price(alike, markup)
	}
	if p.name != "" {
		trace.Notice("the sums are billed " + p.name + "; what that adds is shared over all hours run, so that no price shows a lifetime")
	}
	if unexplained > 0 {
		trace.Notice(fmt.Sprintf("%d of %s paid an unusual rate for their type and size, and get the usual one, since a cap or a minimum "+
			"charge would show their lifetime; to keep a special price, give it a type", unexplained, spelling.Counted(len(b.all), "request")))
	}
	return trace.Interrupted()
}

// markup returns what some bills came to, over what they would have for the time run alone.
func (p pricing) markup(bills []*bill) float64 {
	var billed, earned float64
	for _, b := range bills {
		billed, earned = billed+b.total, earned+b.total*(b.ran.Hours()*b.copies/p.hours(b))
	}
	if earned == 0 {
		return 1
	}
	return billed / earned
}

// price gives each request of one kind one of its rates.
func (p pricing) price(alike kind, markup float64) {
	rates := alike.rates
	firstToExplain := func(b *bill) int {
		return slices.IndexFunc(rates, func(rate float64) bool { return p.explains(rate, b) })
	}
	// A brief request's sum fits many rates, so it takes the one that its customer pays for most hours.
	hoursByRate := map[string][]float64{}
	for _, b := range alike.timed {
		customer := b.entry.Shape.Customer
		if hoursByRate[customer] == nil {
			hoursByRate[customer] = make([]float64, len(rates))
		}
		if i := firstToExplain(b); i >= 0 {
			hoursByRate[customer][i] += p.hours(b)
		}
	}
	type key struct {
		shape *reading.Shape
		rate  int
	}
	priced := map[key]*reading.Shape{}
	for _, b := range alike.all {
		k := key{shape: b.entry.Shape}
		if hours := hoursByRate[k.shape.Customer]; hours != nil {
			k.rate = slices.Index(hours, slices.Max(hours))
		}
		if other := firstToExplain(b); b.timed && other >= 0 && !p.explains(rates[k.rate], b) {
			k.rate = other
		}
		if priced[k] == nil {
			sixDigits := strconv.FormatFloat(min(rates[k.rate]*markup, notation.MaxNumber), 'g', 6, 64)
			price, _ := strconv.ParseFloat(sixDigits, 64) // it was just written
			priced[k] = k.shape.PricedAt(price)
		}
		b.entry.Shape = priced[k]
	}
}
