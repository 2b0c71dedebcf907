package terms

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/workload"
)

const stateVersion = 1

// State is what a keeper must not lose in a restart: up to about 500 bytes of JSON for each promise in use.
type State struct {
	Version int `json:"version"`
	Totals
	Parties []PartyState `json:"parties,omitempty"`
}

// Totals are the part of a State that belongs to no one party.
type Totals struct {
	Penalties float64 `json:"penalties,omitempty"`
	// Turnover sums the sizes of the requests that have got in and of those that have ended, in largest nodes.
	Turnover float64 `json:"turnover_nodes,omitempty"`
	// Their ratio is what a node lately pays, which tells cheap requests from dear.
	RecentPrice float64 `json:"recent_price_per_hour,omitempty"`
	RecentSize  float64 `json:"recent_nodes,omitempty"`
}

// AccountState is one promise's part of a State.
type AccountState struct {
	Balance
	Shape *Shape `json:"shape,omitempty"`
}

// PartyState is one type's or customer's part of a State.
type PartyState struct {
	Name       string                              `json:"name"`
	IsCustomer bool                                `json:"is_customer,omitempty"`
	Windows    map[workload.Window]AccountState    `json:"windows,omitempty"`
	Evictions  map[workload.Window]EvictionBalance `json:"evictions,omitempty"`
	Seen
}

func (k *Keeper) touch(p *party) {
	if !p.changed {
		p.changed, k.changed = true, append(k.changed, p)
	}
}

// State returns the whole state.
func (k *Keeper) State() State {
	return k.stateOf(slices.AppendSeq(slices.Collect(maps.Values(k.types)), maps.Values(k.customers)))
}

// Changes is State for only the parties that have changed since it was last called.
func (k *Keeper) Changes() State {
	state := k.stateOf(k.changed)
	for _, p := range k.changed {
		p.changed = false
	}
	k.changed = k.changed[:0]
	return state
}

func (k *Keeper) stateOf(parties []*party) State {
	state := State{Version: stateVersion, Totals: k.totals}
	slices.SortFunc(parties, func(a, b *party) int { return cmp.Compare(a.String(), b.String()) })
	for _, p := range parties {
		saved := PartyState{Name: p.Name, IsCustomer: p.IsCustomer, Windows: map[workload.Window]AccountState{}, Seen: p.lifetime.Seen}
		for _, a := range p.accounts {
			if a.Requests > 0 {
				saved.Windows[a.Window] = AccountState{a.Balance, k.storedShape(a.shape)}
			}
		}
		saved.Evictions = p.evictionBalances()
		if len(saved.Windows)+len(saved.Evictions) > 0 || saved.Ended > 0 {
			state.Parties = append(state.Parties, saved)
		}
	}
	return state
}

// Restore takes up a State, or each of a series of Changes in turn. A promise whose share has
// changed keeps its counts; one that is new starts from none, and one that has gone is dropped.
func (k *Keeper) Restore(state State) error {
	if state.Version > stateVersion {
		return fmt.Errorf("the promises' counts are of version %d, and this usher reads up to %d; run a newer one", state.Version, stateVersion)
	}
	k.totals = state.Totals
	for _, saved := range state.Parties {
		p := k.partiesLike(workload.Party{IsCustomer: saved.IsCustomer})[saved.Name]
		if p == nil {
			continue
		}
		k.restoreEvictions(p, saved.Evictions)
		if saved.Ended > 0 && saved.MeanHours > 0 {
			p.lifetime.Seen = saved.Seen
		}
		for _, a := range p.accounts {
			if b := saved.Windows[a.Window]; b.Requests > 0 && b.Rejected >= 0 && min(b.Run, b.WorstRun, b.KeptNodes, b.Burst, b.WorstBurst, b.SpareNodes) >= 0 {
				a.Balance = b.Balance
				k.restoreShape(a, b.Shape)
				_, a.ends = k.calendar.window(a.Window, b.Latest)
			}
		}
	}
	return nil
}
