package history

import (
	"encoding/json"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
)

const (
	modeSwitchKey     = "mode switch"
	modeSwitchVersion = 1
)

// A modeSwitch is the latest time at which shadow mode began or ended. Tallies do not say which of their two sides
// was real, so an overview compares only what has come since.
type modeSwitch struct {
	Version int            `json:"version"`
	At      cluster.Millis `json:"at"`
	// Before has the tallies of that hour, as they stood then.
	Before []ledger.Tally `json:"before"`
}

// RestoreMode reads the latest switch of shadow mode, or stores one if this start makes it.
// Call it before the journal's head is told of the mode.
func (h *Hours) RestoreMode(accounts []ledger.Account, shadow bool) error {
	j := h.journal
	if j.Head.Position > 0 && j.Head.Shadow != shadow {
		h.switched = modeSwitch{Version: modeSwitchVersion, At: j.Now}
		for t := range h.all {
			t.base.LastReason = ""
			h.switched.Before = append(h.switched.Before, h.tally(t))
		}
		state, err := json.Marshal(h.switched)
		j.PutAccount(ledger.Account{Scope: ledger.History, Key: modeSwitchKey, State: state})
		return err
	}
	i := slices.IndexFunc(accounts, func(a ledger.Account) bool { return a.Scope == ledger.History && a.Key == modeSwitchKey })
	if i < 0 {
		return nil
	}
	if err := json.Unmarshal(accounts[i].State, &h.switched); err != nil || h.switched.Version > modeSwitchVersion {
		return fault.Usage("the ledger's record of when shadow mode was switched cannot be read", "run the usher that wrote it, or a newer one")
	}
	return nil
}

// keepSince takes out of the tallies all that came before the switch. Its arrivals still count for the forecast's
// charts, as imported ones do.
func (m *modeSwitch) keepSince(tallies []ledger.Tally) {
	before := make(map[string]ledger.Tally, len(m.Before))
	for _, tally := range m.Before {
		before[tally.Type] = tally
	}
	for i := range tallies {
		t := &tallies[i]
		earlier := before[t.Type]
		switch hour := hourOf(m.At); {
		case t.Hour > hour:
			continue
		case t.Hour < hour:
			earlier, t.LastReason = *t, ""
		}
		addTally(t, &earlier, -1)
		t.Imported += earlier.Arrivals
	}
}
