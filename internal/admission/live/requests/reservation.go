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

// storedReservations is a queue.Saved as the ledger keeps it.
type storedReservations struct {
	Version      int                 `json:"version"`
	Turns        int                 `json:"turns"`
	Reservations []storedReservation `json:"reservations,omitempty"`
}

type storedReservation struct {
	Holder          int64          `json:"holder"` // its position
	Nodes           []string       `json:"nodes,omitempty"`
	StartAt         cluster.Millis `json:"start_at,omitempty"`
	ReviewAt        cluster.Millis `json:"review_at,omitempty"`
	FirmFor         cluster.Millis `json:"firm_for,omitempty"`
	HeldSince       cluster.Millis `json:"held_since,omitempty"`
	ByAge           bool           `json:"by_age,omitempty"`
	KeptOutPromised bool           `json:"kept_out_promised,omitempty"`
}

// StoreReservation puts the queue's reservations in the batch, if they have changed.
func (b *Book) StoreReservation() {
	if b.Scheduler.Queue().IsAsSaved(b.reservation) {
		return
	}
	b.reservation = b.Scheduler.Queue().Save()
	all := storedReservations{Version: reservationVersion, Turns: b.reservation.Turns}
	for _, saved := range b.reservation.Reservations {
		stored := storedReservation{
			Holder: saved.Holder.Ticket, StartAt: saved.StartAt, ReviewAt: saved.ReviewAt, FirmFor: saved.FirmFor,
			HeldSince: saved.HeldSince, ByAge: saved.ByAge, KeptOutPromised: saved.KeptOutPromised,
		}
		for _, id := range saved.Nodes {
			stored.Nodes = append(stored.Nodes, b.Scheduler.Fleet().Name(id))
		}
		all.Reservations = append(all.Reservations, stored)
	}
	state, _ := json.Marshal(all) // it holds nothing that can fail
	b.Journal.PutAccount(ledger.Account{Scope: ledger.Queue, Key: reservationKey, State: state})
}

// RestoreReservation follows Requeue. A ledger of format 1 has none, and its queue then chooses its holders afresh.
func (b *Book) RestoreReservation(accounts []ledger.Account) error {
	i := slices.IndexFunc(accounts, func(a ledger.Account) bool { return a.Scope == ledger.Queue && a.Key == reservationKey })
	if i < 0 {
		return nil
	}
	var all storedReservations
	if err := json.Unmarshal(accounts[i].State, &all); err != nil || all.Version > reservationVersion {
		return fault.Usage("the ledger's record of the queue's reservations cannot be read", "run the usher that wrote it, or a newer one")
	}
	b.reservation = queue.Saved{Turns: all.Turns}
	for _, stored := range all.Reservations {
		saved := queue.SavedReservation{
			StartAt: stored.StartAt, ReviewAt: stored.ReviewAt, FirmFor: stored.FirmFor,
			HeldSince: stored.HeldSince, ByAge: stored.ByAge, KeptOutPromised: stored.KeptOutPromised,
		}
		if holder := b.undecided[stored.Holder]; holder != nil {
			saved.Holder = holder.waiting
		}
		for _, name := range stored.Nodes {
			if id, err := b.Nodes.Find(name); err == nil {
				saved.Nodes = append(saved.Nodes, id)
			}
		}
		b.reservation.Reservations = append(b.reservation.Reservations, saved)
	}
	b.Scheduler.Queue().Restore(b.Journal.Now, b.reservation)
	return nil
}
