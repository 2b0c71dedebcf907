// Package terms holds any policy to the operator's terms: promises on the share rejected,
// penalties for each rejection, and headroom for the loss of nodes. Time is an input.
package terms

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
)

// Keeper counts what each promised party has been refused, and outlives changes of policy.
// It serves one scheduler, and is not safe for concurrent use.
type Keeper struct {
	scenario         *workload.Scenario
	calendar         Calendar
	accounts         []*account         // in the order of the promises
	evictionAccounts []*evictionAccount // likewise
	types, customers map[string]*party
	// guarded are the accounts for which room is kept, or lately was.
	guarded   []*account
	changed   []*party
	anyStrict bool

	nodes                           float64
	largestNode, capacity, headroom cluster.Vector

	enforcement Enforcement
	slots       slotCounts
	marked      cluster.Request // backs the request that a policy is shown

	totals Totals
	// recordFrom is when the records start afresh, and Forever once they have.
	recordFrom cluster.Millis
}

// A party is a type or a customer that has terms, or a type whose lifetime is known.
type party struct {
	workload.Party
	accounts         []*account
	evictionAccounts []*evictionAccount
	penalty          float64
	lifetime         lifetime
	changed          bool
}

// New returns the keeper of a scenario's terms, with nothing counted yet.
func New(s *workload.Scenario, calendar Calendar) *Keeper {
	k := &Keeper{
		scenario: s, calendar: calendar, types: map[string]*party{}, customers: map[string]*party{}, recordFrom: cluster.Forever,
		nodes: float64(s.Cluster.Nodes()), largestNode: s.Cluster.LargestNode(), capacity: s.Cluster.Capacity(), headroom: lp.Headroom(s.Cluster, s.Terms.HeadroomNodes),
	}
	for _, promised := range s.Terms.Promises {
		p, a := k.enrol(promised.Party), &account{Promise: promised, ends: -cluster.Forever}
		a.party, k.anyStrict = p, k.anyStrict || a.isStrict()
		k.accounts, p.accounts = append(k.accounts, a), append(p.accounts, a)
	}
	k.enrolEvictionPromises()
	for who, penalty := range s.Terms.Penalties {
		k.enrol(who).penalty = penalty
	}
	for i := range s.Types {
		if t := &s.Types[i]; len(s.Terms.Penalties) > 0 && t.Lifetime.Mean > 0 {
			k.enrol(workload.Party{Name: t.Name()}).lifetime.statedHours = t.Lifetime.Mean.Hours()
		}
	}
	return k
}

func (k *Keeper) partiesLike(who workload.Party) map[string]*party {
	if who.IsCustomer {
		return k.customers
	}
	return k.types
}

func (k *Keeper) enrol(who workload.Party) *party {
	parties := k.partiesLike(who)
	if parties[who.Name] == nil {
		parties[who.Name] = &party{Party: who}
	}
	return parties[who.Name]
}

// nobody stands for a party without terms. It is never written to.
var nobody = &party{}

// partiesOf returns r's type and its customer.
func (k *Keeper) partiesOf(r *cluster.Request) [2]*party {
	parties := [2]*party{nobody, nobody}
	if p := k.types[r.Type.Text]; p != nil {
		parties[0] = p
	}
	if r.Customer != nil {
		if p := k.customers[r.Customer.Text]; p != nil {
			parties[1] = p
		}
	}
	return parties
}

// Count records how a request fared in the end. Call it once for each, before it takes its seats.
func (k *Keeper) Count(now cluster.Millis, fleet *place.Fleet, r *cluster.Request, v cluster.Verdict) {
	if now >= k.recordFrom {
		k.startRecords()
	}
	parties := k.partiesOf(r)
	// Only the headroom refuses a party in distress, which for the party is a want of room.
	shutOut := v == cluster.NoRoom || v == cluster.Refused && easeOf(parties, now) < distress
	for _, p := range parties {
		if v != cluster.Admitted && p.penalty > 0 {
			k.totals.Penalties += p.penalty
		}
		for _, a := range p.accounts {
			a.turn(now, k.calendar)
			a.count(now, v != cluster.Admitted, shutOut || v == cluster.TooLarge)
			if v != cluster.TooLarge {
				k.steer(a, r, shutOut)
			}
			k.touch(p)
		}
	}
	if v == cluster.Admitted {
		k.noteTurnover(r, parties[:]...)
	}
	if v == cluster.Admitted && r.Evictable {
		k.countEvictable(now, r, 1, 0)
	}
	if len(k.guarded) > 0 {
		if v != cluster.TooLarge {
			k.notePrice(r)
		}
		k.guarded = slices.DeleteFunc(k.guarded, func(a *account) bool { return k.fade(a, now) })
	}
	if k.enforcement == Enforced {
		k.noteNearMisses(fleet)
	}
}

// notePrice counts r into the usual price of room. A request counts for at most a thousand times the
// usual, so one mistaken price does not make all others look cheap for long.
func (k *Keeper) notePrice(r *cluster.Request) {
	const memory, mostTimesUsual = 0.999, 1000
	price := r.RevenuePerHour()
	if k.totals.RecentPrice > 0 && k.totals.RecentSize > 0 {
		price = min(price, mostTimesUsual*k.size(r)*k.totals.RecentPrice/k.totals.RecentSize)
	}
	k.totals.RecentPrice = memory*k.totals.RecentPrice + price
	k.totals.RecentSize = memory*k.totals.RecentSize + k.size(r)
}

// size returns what all of r's copies take, in largest nodes.
func (k *Keeper) size(r *cluster.Request) float64 {
	return float64(r.Count) * r.Demand.LargestShare(k.largestNode)
}

// easeOf returns the least ease of any promise to the parties, or +Inf where they have none.
func easeOf(parties [2]*party, now cluster.Millis) float64 {
	ease := math.Inf(1)
	for _, p := range parties {
		for _, a := range p.accounts {
			ease = min(ease, a.ease(now))
		}
	}
	return ease
}

// Penalties returns what the rejections and evictions so far have cost.
func (k *Keeper) Penalties() float64 { return k.totals.Penalties }

// Terms returns what the keeper keeps.
func (k *Keeper) Terms() *workload.Terms { return &k.scenario.Terms }
