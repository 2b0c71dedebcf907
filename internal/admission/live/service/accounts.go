package service

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/journal"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
)

// totalsKey is that of what belongs to no one party.
const totalsKey = "penalties"

// accounts keeps the counts behind the terms in the ledger.
type accounts struct {
	keeper  *terms.Keeper
	journal *journal.Journal
	// scope keeps what the policy would have refused in shadow mode apart from what it really has.
	scope        ledger.Scope
	storedTotals terms.Totals
}

func (a *accounts) restore(stored []ledger.Account) error {
	for _, account := range stored {
		if account.Scope != a.scope {
			continue
		}
		var state terms.State
		err := json.Unmarshal(account.State, &state)
		if err = cmp.Or(err, a.keeper.Restore(state)); err != nil {
			return fault.Usage(fmt.Sprintf("the ledger's account of %s cannot be read: %v", account.Key, err), "")
		}
		if account.Key == totalsKey {
			a.storedTotals = state.Totals
		}
	}
	return a.keeper.Restore(terms.State{Totals: a.storedTotals})
}

// store puts in the batch the counts of each party that have changed.
func (a *accounts) store() {
	changes := a.keeper.Changes()
	put := func(key string, state terms.State) {
		data, err := json.Marshal(state)
		a.journal.Fail(err)
		a.journal.PutAccount(ledger.Account{Scope: a.scope, Key: key, State: data})
	}
	for i, party := range changes.Parties {
		put(workload.Party{Name: party.Name, IsCustomer: party.IsCustomer}.String(), terms.State{Version: changes.Version, Parties: changes.Parties[i : i+1]})
	}
	if changes.Totals != a.storedTotals {
		a.storedTotals = changes.Totals
		put(totalsKey, terms.State{Version: changes.Version, Totals: changes.Totals})
	}
}

func (a *accounts) promises() []view.Promise {
	promises := []view.Promise{}
	for _, s := range a.keeper.Standings(a.journal.Now) {
		promises = append(promises, view.Promise{
			Type: s.Type, Customer: s.Customer, Window: string(s.Window), MaxRejectedShare: s.Limit, From: view.Time(s.From), To: view.Time(s.To),
			Requests: s.Requests, Rejected: s.Rejected, RejectedShare: s.Share, Kept: s.Kept, Protected: s.Protected, KeptNodes: s.KeptNodes,
		})
	}
	return promises
}

func (a *accounts) evictionPromises() (promises []view.EvictionPromise) {
	for _, r := range a.keeper.EvictionResults() {
		promises = append(promises, view.EvictionPromise{
			Type: r.Type, Customer: r.Customer, Window: string(r.Window), MaxEvictedShare: r.Limit, Admitted: r.Admitted, Evicted: r.Evicted,
		})
	}
	return promises
}
