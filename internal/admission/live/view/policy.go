package view

import (
	"time"

	"github.com/usher/usher/internal/admission/live/ledger"
)

// Policy is one version of the policy.
type Policy struct {
	Version   int64     `json:"version"`
	Origin    string    `json:"origin" enum:"configured,learned,planned" doc:"A planned one is a later step of the same plan as the version before."`
	CreatedAt time.Time `json:"created_at"`
	Why       string    `json:"why"`
	Words     string    `json:"words" doc:"The rule, in words."`
}

// Switch is a moment at which a version went live, or was pinned or unpinned.
type Switch struct {
	Position int64     `json:"position"`
	At       time.Time `json:"switched_at"`
	Version  int64     `json:"version"`
	Pinned   bool      `json:"pinned"`
	Why      string    `json:"why"`
}

// Policies is the live policy and how it came to be.
type Policies struct {
	Live    Policy   `json:"live"`
	Pinned  bool     `json:"pinned"`
	History []Switch `json:"history" doc:"Newest first."`

	RollsBackTo int64 `json:"rolls_back_to,omitempty" doc:"The version that a rollback would pin. It is left out where there is none."`
}

// Event is a change in demand that an operator has announced.
type Event struct {
	ID     string    `json:"id"`
	Type   string    `json:"type,omitempty" doc:"Empty for all types."`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	Factor float64   `json:"factor" doc:"How many times the usual arrivals come."`
	Note   string    `json:"note,omitempty"`
}

// EventOf returns what callers are told of a stored event.
func EventOf(e ledger.Event) Event {
	return Event{ID: e.ID, Type: e.Type, From: Time(e.From), To: Time(e.To), Factor: e.Factor, Note: e.Note}
}

// EventList is the known events.
type EventList struct {
	Events []Event `json:"events"`
}
