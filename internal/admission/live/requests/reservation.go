package requests

import (
	"encoding/json"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
)

const (
	reservationKey     = "reservation"
	reservationVersion = 1
)

// storedReservation is a queue.Saved as the ledger keeps it.
type storedReservation struct {
	Version         int            `json:"version"`
	Turns           int            `json:"turns"`
	Holder          int64          `json:"holder,omitempty"` // its position
	Nodes           []string       `json:"nodes,omitempty"`
	StartAt         cluster.Millis `json:"start_at,omitempty"`
	ReviewAt        cluster.Millis `json:"review_at,omitempty"`
	FirmFor         cluster.Millis `json:"firm_for,omitempty"`
	HeldSince       cluster.Millis `json:"held_since,omitempty"`
	KeptOutPromised bool           `json:"kept_out_promised,omitempty"`
}

// StoreReservation puts the queue's reservation in the batch, if it has changed.
func (b *Book) StoreReservation() {
	saved := b.Scheduler.Queue().Save()
	if saved.Equal(&b.reservation) {
		return
	}
	b.reservation, b.reservation.Nodes = saved, slices.Clone(saved.Nodes)
	stored := storedReservation{
		Version: reservationVersion, Turns: saved.Turns, StartAt: saved.StartAt, ReviewAt: saved.ReviewAt,
		FirmFor: saved.FirmFor, HeldSince: saved.HeldSince, KeptOutPromised: saved.KeptOutPromised,
	}
	if saved.Holder != nil {
		stored.Holder = saved.Holder.Ticket
	}
	for _, id := range saved.Nodes {
		stored.Nodes = append(stored.Nodes, b.Scheduler.Fleet().Name(id))
	}
	state, _ := json.Marshal(stored) // it holds nothing that can fail
	b.Journal.PutAccount(ledger.Account{Scope: ledger.Queue, Key: reservationKey, State: state})
}

// RestoreReservation follows Requeue. A ledger of format 1 has none, and its queue then chooses a holder afresh.
func (b *Book) RestoreReservation(accounts []ledger.Account) error {
	i := slices.IndexFunc(accounts, func(a ledger.Account) bool { return a.Scope == ledger.Queue && a.Key == reservationKey })
	if i < 0 {
		return nil
	}
	var stored storedReservation
	if err := json.Unmarshal(accounts[i].State, &stored); err != nil || stored.Version > reservationVersion {
		return fault.Usage("the ledger's record of the queue's reservation cannot be read", "run the usher that wrote it, or a newer one")
	}
	saved := queue.Saved{
		Turns: stored.Turns, StartAt: stored.StartAt, ReviewAt: stored.ReviewAt,
		FirmFor: stored.FirmFor, HeldSince: stored.HeldSince, KeptOutPromised: stored.KeptOutPromised,
	}
	if holder := b.undecided[stored.Holder]; holder != nil {
		saved.Holder = holder.waiting
	}
	for _, name := range stored.Nodes {
		if id, err := b.Nodes.Find(name); err == nil {
			saved.Nodes = append(saved.Nodes, id)
		}
	}
	b.Scheduler.Queue().Restore(b.Journal.Now, saved)
	b.reservation = saved
	return nil
}
