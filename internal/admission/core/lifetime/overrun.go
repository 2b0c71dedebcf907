package lifetime

import (
	"math"
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// overruns believes a declared lifetime only as far as its customer's past ones held.
//
// It estimates the distribution of the overrun, which is the true lifetime over the declared one, and stretches new
// declarations by it. A request counts from the moment that it outruns its declaration, so a liar is known before
// anything ends. Declarations that hold, however loose, are never changed.
type overruns struct {
	records    generations[key, record]
	anyOverran bool
}

// A key names the requests that share a record.
type key struct {
	scope          scope
	customer, kind string
	doublings      int // of the declared lifetime
}

type scope uint8

// The scopes, from the narrowest. A newcomer is a customer with no established record. Newcomers
// answer for one another, so a fresh name escapes nothing.
const (
	customerAlike  scope = iota // one customer's requests of one type that declare about as much
	customerAll                 // all of one customer's requests
	newcomersAlike              // newcomers' requests of one type that declare about as much
	newcomersAny                // newcomers' requests of any type that declare about as much
	scopes
)

// keysOf counts the requests that name no customer as one customer's.
func keysOf(r *cluster.Request) [scopes]key {
	customer, doublings := "", bits.Len64(uint64(r.DeclaredLifetime))
	if r.Customer != nil {
		customer = r.Customer.Text
	}
	return [scopes]key{
		{customerAlike, customer, r.Type.Text, doublings},
		{customerAll, customer, "", 0},
		{newcomersAlike, "", r.Type.Text, doublings},
		{newcomersAny, "", "", doublings},
	}
}

// recordsOf returns the records in which a request that starts now counts.
func (t *overruns) recordsOf(r *cluster.Request) (records [scopes]*record) {
	for _, k := range keysOf(r) {
		records[k.scope] = t.records.keep(k)
		if k.scope == customerAll && records[customerAll].isEstablished() {
			break
		}
	}
	return records
}

// adopt takes over the records of an earlier time, except where t knows better: its own record is established,
// or has seen a longer overrun.
func (t *overruns) adopt(earlier *overruns) {
	t.anyOverran = t.anyOverran || earlier.anyOverran
	t.records.adopt(&earlier.records, func(own, past *record) {
		if !own.isEstablished() && len(own.bins) <= len(past.bins) {
			*own = *past
		}
	})
}

// Stretch returns the factor on r's declaration within which that share of its like have ended.
// It is 1 where they ended as declared, and the same for all requests of one customer and type
// whose declarations are within the same power of two.
func (p *Predictor) Stretch(now cluster.Millis, r *cluster.Request, share float64) float64 {
	if p == nil || r.DeclaredLifetime == 0 {
		return 1
	}
	p.passTime(now)
	if !p.overruns.anyOverran {
		return 1
	}
	// Until a record is established, the wider ones count too, and the worst of them holds.
	worst := 0
	for _, k := range keysOf(r) {
		if rec := p.overruns.records.find(k); rec != nil {
			worst = max(worst, rec.quantile(share))
			if rec.isEstablished() {
				break
			}
		}
	}
	if worst == 0 {
		return 1
	}
	return binEnds[worst]
}

// Correct returns r with a declaration that can be believed, or r itself if its own can be.
//
// The stretch is drawn from the past overruns. So one who always declares a second is treated as if
// it had declared lifetimes like its true ones, and is refused as often as if it had. The draw depends
// only on the minute of arrival, so that neither waiting nor asking again at once brings another.
func (p *Predictor) Correct(now, arrival cluster.Millis, r *cluster.Request) *cluster.Request {
	if p == nil || r.DeclaredLifetime == 0 {
		return r
	}
	const goldenRatio = 0x9E3779B97F4A7C15 // its multiples spread evenly
	draw := float64(uint64(arrival/cluster.Minute)*goldenRatio>>11) / (1 << 53)
	stretch := p.Stretch(now, r, draw)
	if stretch == 1 {
		return r
	}
	corrected := *r
	corrected.DeclaredLifetime = Stretched(r.DeclaredLifetime, stretch/math.Sqrt(binWidth)) // the middle of the bin
	return &corrected
}

// Stretched returns a lifetime times a factor, up to cluster.Forever.
func Stretched(lifetime cluster.Millis, factor float64) cluster.Millis {
	if factor == 1 {
		return lifetime
	}
	return cluster.Millis(min(math.Ceil(float64(lifetime)*factor), float64(cluster.Forever)))
}
