// Package trust believes a declared lifetime only as far as its customer's past ones held.
//
// A Tracker is told of starts and ends. From them it estimates the distribution of the overrun,
// which is the true lifetime over the declared one, and stretches new declarations by it. A request
// counts from the moment that it outruns its declaration, so a liar is known before anything ends.
// Declarations that hold, however loose, are never changed. Time is an input.
package trust

import (
	"container/heap"
	"maps"
	"math"
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Tracker follows the declarations of one cluster. It is not safe for concurrent use.
// A nil Tracker takes every declaration at its word.
type Tracker struct {
	// Records are kept in two generations. When the recent one is full, the older one is forgotten.
	recent, older map[key]*record
	byID          []*run
	due           runs
	anyOverran    bool
}

// generationSize bounds the memory, at twice as many records, and those that Adopt adds.
const generationSize = 50_000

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

// Started notes a request that runs since start, under a small number that no other running one has.
// It ignores a number that is running already, so a request may be moved or resized.
func (t *Tracker) Started(id int, r *cluster.Request, start cluster.Millis) {
	if t == nil || r.DeclaredLifetime == 0 {
		return
	}
	for id >= len(t.byID) {
		t.byID = append(t.byID, nil)
	}
	if t.byID[id] != nil {
		return
	}
	started := &run{start: start, declared: r.DeclaredLifetime}
	for _, k := range keysOf(r) {
		started.records[k.scope] = t.keep(k)
		if k.scope == customerAll && started.records[customerAll].isEstablished() {
			break
		}
	}
	started.enter(0)
	t.byID[id] = started
	heap.Push(&t.due, started)
}

// Ended notes the end of the request that Started under id.
func (t *Tracker) Ended(id int, now cluster.Millis) {
	if t == nil || id >= len(t.byID) || t.byID[id] == nil {
		return
	}
	t.passTime(now)
	ended := t.byID[id]
	ended.observe(true)
	heap.Remove(&t.due, ended.place)
	t.byID[id] = nil
}

// Adopt takes over the records of a tracker that has been told of an earlier time, except where t
// knows better: its own record is established, or has seen a longer overrun.
func (t *Tracker) Adopt(earlier *Tracker) {
	t.anyOverran = t.anyOverran || earlier.anyOverran
	merged := map[key]*record{}
	for _, records := range []map[key]*record{earlier.older, earlier.recent} {
		maps.Copy(merged, records)
	}
	for _, records := range []map[key]*record{t.older, t.recent} {
		for k, own := range records {
			if past := merged[k]; past != nil && !own.isEstablished() && len(own.bins) <= len(past.bins) {
				*own = *past // in place, since running requests point to it
			}
			merged[k] = own
		}
	}
	t.older = merged
}

// Stretch returns the factor on r's declaration within which that share of its like have ended.
// It is 1 where they ended as declared, and the same for all requests of one customer and type
// whose declarations are within the same power of two.
func (t *Tracker) Stretch(now cluster.Millis, r *cluster.Request, share float64) float64 {
	if t == nil || r.DeclaredLifetime == 0 {
		return 1
	}
	t.passTime(now)
	if !t.anyOverran {
		return 1
	}
	// Until a record is established, the wider ones count too, and the worst of them holds.
	worst := 0
	for _, k := range keysOf(r) {
		if rec := t.find(k); rec != nil {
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
func (t *Tracker) Correct(now, arrival cluster.Millis, r *cluster.Request) *cluster.Request {
	if t == nil || r.DeclaredLifetime == 0 {
		return r
	}
	const goldenRatio = 0x9E3779B97F4A7C15 // its multiples spread evenly
	draw := float64(uint64(arrival/cluster.Minute)*goldenRatio>>11) / (1 << 53)
	stretch := t.Stretch(now, r, draw)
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

// passTime counts the running requests that have outlived another bin.
func (t *Tracker) passTime(now cluster.Millis) {
	for len(t.due) > 0 && t.due[0].binEnd < now {
		outlived := t.due[0]
		outlived.observe(false)
		outlived.enter(outlived.bin + 1)
		heap.Fix(&t.due, 0)
		t.anyOverran = true
	}
}

func (t *Tracker) find(k key) *record {
	if rec := t.recent[k]; rec != nil {
		return rec
	}
	return t.older[k]
}

// keep returns the record for k, made if need be, and puts it in the recent generation.
func (t *Tracker) keep(k key) *record {
	if rec := t.recent[k]; rec != nil {
		return rec
	}
	rec := t.older[k]
	if rec == nil {
		rec = &record{}
	}
	if t.recent == nil || len(t.recent) >= generationSize {
		t.recent, t.older = map[key]*record{}, t.recent
	}
	t.recent[k] = rec
	return rec
}
