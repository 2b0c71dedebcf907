package terms

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// An evictionAccount follows one promise on the share evicted.
type evictionAccount struct {
	workload.EvictionPromise
	EvictionBalance
	ends   cluster.Millis // the present window
	record Record         // of the windows that have ended; its Rejected are the evicted
}

// EvictionBalance is a party's evictable requests in the present window of a promise.
type EvictionBalance struct {
	Admitted int64          `json:"admitted"`
	Evicted  int64          `json:"evicted"`
	Latest   cluster.Millis `json:"latest"` // when either was last counted
}

// EvictionResult is a promise on the share evicted, and how it has fared.
type EvictionResult struct {
	Type     string          `json:"type,omitempty"`
	Customer string          `json:"customer,omitempty"`
	Window   workload.Window `json:"window"`
	Limit    float64         `json:"max_evicted_share"`
	Admitted int64           `json:"admitted"`
	Evicted  int64           `json:"evicted"`
	Windows  int             `json:"windows"`
	Kept     int             `json:"windows_kept"`
}

// counts returns the present window as a Record takes it. Evictions without an admission count against one.
func (a *evictionAccount) counts() Counts {
	return Counts{max(a.Admitted, min(a.Evicted, 1)), a.Evicted}
}

func (a *evictionAccount) turn(now cluster.Millis, calendar Calendar) {
	if now >= a.ends {
		a.record.add(a.counts(), a.MaxEvictedShare, true)
		a.EvictionBalance = EvictionBalance{}
		_, a.ends = calendar.window(a.Window, now)
	}
}

// allows reports whether the promise would still hold after so many more evictions, were the window to end then.
func (a *evictionAccount) allows(now cluster.Millis, more int64) bool {
	return now < a.ends && float64(a.Evicted+more) <= a.MaxEvictedShare*float64(a.Admitted)+1e-9
}

func (k *Keeper) enrolEvictionPromises() {
	for _, promised := range k.scenario.Terms.Eviction.Promises {
		p, a := k.enrol(promised.Party), &evictionAccount{EvictionPromise: promised, ends: -cluster.Forever}
		k.evictionAccounts, p.evictionAccounts = append(k.evictionAccounts, a), append(p.evictionAccounts, a)
	}
}

// evictionPartiesOf returns r's type, its customer and everyone.
func (k *Keeper) evictionPartiesOf(r *cluster.Request) [3]*party {
	own := k.partiesOf(r)
	if everyone := k.types[workload.Everyone.Name]; everyone != nil {
		return [3]*party{own[0], own[1], everyone}
	}
	return [3]*party{own[0], own[1], nobody}
}

func (k *Keeper) countEvictable(now cluster.Millis, r *cluster.Request, admitted, evicted int64) {
	for _, p := range k.evictionPartiesOf(r) {
		for _, a := range p.evictionAccounts {
			a.turn(now, k.calendar)
			a.Admitted, a.Evicted, a.Latest = a.Admitted+admitted, a.Evicted+evicted, max(a.Latest, now)
			k.touch(p)
		}
	}
}

// Evicted counts the eviction of a request, once for all its sets.
func (k *Keeper) Evicted(now cluster.Millis, r *cluster.Request) {
	if now >= k.recordFrom {
		k.startRecords()
	}
	penalty, _ := k.scenario.Terms.Eviction.Penalty(r)
	k.totals.Penalties += penalty
	k.countEvictable(now, r, 0, 1)
}

// LimitsEvictions reports whether a promise may keep an evictable request from being evicted.
func (k *Keeper) LimitsEvictions() bool {
	return k.enforcement == Enforced && len(k.evictionAccounts)+len(k.scenario.Terms.Eviction.MinRunTimes) > 0
}

// MayEvict reports whether max_evicted_share lets r be evicted along with the others.
func (k *Keeper) MayEvict(now cluster.Millis, r *cluster.Request, others []*cluster.Request) bool {
	if len(k.evictionAccounts) == 0 {
		return true
	}
	for _, p := range k.evictionPartiesOf(r) {
		for _, a := range p.evictionAccounts {
			evictions := int64(1)
			for _, other := range others {
				if a.Covers(other) {
					evictions++
				}
			}
			if !a.allows(now, evictions) {
				return false
			}
		}
	}
	return true
}

// EvictionResults returns how each promise on the share evicted has fared. A window that is still open is judged as it stands.
func (k *Keeper) EvictionResults() []EvictionResult {
	var results []EvictionResult
	for _, a := range k.evictionAccounts {
		record := a.record
		record.add(a.counts(), a.MaxEvictedShare, true)
		label := LabelOf(workload.Promise{Party: a.Party})
		results = append(results, EvictionResult{
			label.Type, label.Customer, a.Window, a.MaxEvictedShare, record.Requests, record.Rejected, record.Windows, record.Kept,
		})
	}
	return results
}

// MergeEvictionResults counts the results of another run into those of the same promises, which may be nil.
func MergeEvictionResults(sum, more []EvictionResult) []EvictionResult {
	for i, r := range sum {
		m := &more[i]
		m.Admitted, m.Evicted, m.Windows, m.Kept = m.Admitted+r.Admitted, m.Evicted+r.Evicted, m.Windows+r.Windows, m.Kept+r.Kept
	}
	return more
}

func (p *party) evictionBalances() map[workload.Window]EvictionBalance {
	var balances map[workload.Window]EvictionBalance
	for _, a := range p.evictionAccounts {
		if a.Admitted+a.Evicted == 0 {
			continue
		}
		if balances == nil {
			balances = map[workload.Window]EvictionBalance{}
		}
		balances[a.Window] = a.EvictionBalance
	}
	return balances
}

func (k *Keeper) restoreEvictions(p *party, balances map[workload.Window]EvictionBalance) {
	for _, a := range p.evictionAccounts {
		if b, saved := balances[a.Window]; saved && min(b.Admitted, b.Evicted) >= 0 {
			a.EvictionBalance = b
			_, a.ends = k.calendar.window(a.Window, b.Latest)
		}
	}
}
