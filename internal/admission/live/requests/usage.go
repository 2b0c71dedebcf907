package requests

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/share"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
)

const (
	usagePrefix  = "usage "
	usageVersion = 1
)

// storedUsage is a share.Reading as the ledger keeps it.
type storedUsage struct {
	Version  int            `json:"version"`
	Customer string         `json:"customer"`
	User     string         `json:"user,omitempty"`
	Amount   float64        `json:"amount"`
	At       cluster.Millis `json:"at"`
}

// StoreUsage puts in the batch the usage of each user whose running requests have changed.
func (b *Book) StoreUsage() {
	shares := b.Scheduler.Shares()
	if shares == nil {
		return
	}
	for _, reading := range shares.Changes() {
		state, err := json.Marshal(storedUsage{usageVersion, reading.Customer, reading.User, reading.Amount, reading.At})
		b.Journal.Fail(err)
		key := usagePrefix + strconv.Quote(reading.Customer) + " " + strconv.Quote(reading.User)
		b.Journal.PutAccount(ledger.Account{Scope: ledger.Queue, Key: key, State: state})
	}
}

// StoredUsage returns the readings among a ledger's accounts.
func StoredUsage(accounts []ledger.Account) ([]share.Reading, error) {
	var readings []share.Reading
	for _, a := range accounts {
		if a.Scope != ledger.Queue || !strings.HasPrefix(a.Key, usagePrefix) {
			continue
		}
		var stored storedUsage
		if err := json.Unmarshal(a.State, &stored); err != nil || stored.Version > usageVersion {
			return nil, fault.Usage("the ledger's record of "+a.Key+" cannot be read", "run the usher that wrote it, or a newer one")
		}
		readings = append(readings, share.Reading{Usage: cluster.Usage{Customer: stored.Customer, User: stored.User, Amount: stored.Amount}, At: stored.At})
	}
	return readings, nil
}
