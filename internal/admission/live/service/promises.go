package service

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/promise"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
)

// bound returns a fresh policy, held to the terms. Plain admit-all is only counted against them.
func (t *term) bound(rule policy.Rule) policy.Policy {
	if fixed := t.options.Policy; fixed != nil && fixed.Method == "admit-all" {
		return t.keeper.Observe(rule.New())
	}
	return t.keeper.Wrap(rule.New())
}

// termsScope keeps what the policy would have refused in shadow mode apart from what it really has.
func (t *term) termsScope() ledger.Scope {
	if t.options.Shadow {
		return ledger.ShadowTerms
	}
	return ledger.Terms
}

// totalsAccount holds what belongs to no one party.
const totalsAccount = "penalties"

func (t *term) restoreAccounts(accounts []ledger.Account) error {
	for _, account := range accounts {
		if account.Scope != t.termsScope() {
			continue
		}
		var state promise.State
		err := json.Unmarshal(account.State, &state)
		if err = cmp.Or(err, t.keeper.Restore(state)); err != nil {
			return fault.Usage(fmt.Sprintf("the ledger's account of %s cannot be read: %v", account.Key, err), "")
		}
		if account.Key == totalsAccount {
			t.storedTotals = state.Totals
		}
	}
	return t.keeper.Restore(promise.State{Totals: t.storedTotals})
}

// storeAccounts puts in the batch the counts of each party that it has changed.
func (t *term) storeAccounts() error {
	changes := t.keeper.Changes()
	store := func(name string, state promise.State) error {
		data, err := json.Marshal(state)
		t.batch.Accounts = append(t.batch.Accounts, ledger.Account{Scope: t.termsScope(), Key: name, State: data})
		return err
	}
	for i, party := range changes.Parties {
		name := workload.Party{Name: party.Name, IsCustomer: party.IsCustomer}.String()
		if err := store(name, promise.State{Version: changes.Version, Parties: changes.Parties[i : i+1]}); err != nil {
			return err
		}
	}
	if changes.Totals == t.storedTotals {
		return nil
	}
	t.storedTotals = changes.Totals
	return store(totalsAccount, promise.State{Version: changes.Version, Totals: changes.Totals})
}

func (t *term) promises() []Promise {
	promises := []Promise{}
	for _, s := range t.keeper.Standings(t.now) {
		promises = append(promises, Promise{
			Type: s.Type, Customer: s.Customer, Window: string(s.Window), MaxRejectedShare: s.Limit, From: timeOf(s.From), To: timeOf(s.To),
			Requests: s.Requests, Rejected: s.Rejected, RejectedShare: s.Share, Kept: s.Kept, Protected: s.Protected, KeptNodes: s.KeptNodes,
		})
	}
	return promises
}
