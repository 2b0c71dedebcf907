// Package policy decides whom to admit among the requests that fit.
package policy

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/evict"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
)

// State is what a policy may read. A policy may add to the Fleet to ask "what if",
// provided that it removes the same before it returns.
type State struct {
	Now   cluster.Millis
	Fleet *place.Fleet
	// LastNode took the latest copy to be seated; round robin goes on from there.
	LastNode place.NodeID
	// Headroom, if set, is the part of each resource that is free but not to be given out.
	Headroom cluster.Vector
	// Predictor says how long requests will run. A nil one takes declarations at their word.
	Predictor *lifetime.Predictor
	// Evictables are the evictable requests that run. It may be nil where none does.
	Evictables *evict.Index
	// EvictionTerms are nil where there are no terms.
	EvictionTerms *workload.EvictionTerms
	// Victims would be evicted for the request that is being judged. They are off their seats, but Fleet.Lookup finds them.
	Victims []place.AllocationID
}

// Policy decides for one scheduler at a time, so it may keep scratch space.
type Policy interface {
	// Needs says how the scheduler must keep the Fleet for this policy.
	Needs() Needs
	// Admit says whether r may take the seats that placement found for it.
	Admit(s *State, r *cluster.Request, seats []place.Seat) bool
	// WhyNot puts a refusal by Admit into words, in the same state.
	WhyNot(s *State, r *cluster.Request, seats []place.Seat) string
}

// Needs is how the Fleet must be kept for a policy.
type Needs struct {
	Placement place.Rule
	// Gauges are the shapes whose slots the Fleet counts; see place.Fleet.Slots.
	Gauges []cluster.Vector
	// Order is what the queue goes by, where its discipline asks for one. nil stands for the prior.
	Order *order.Order
}

// Placer is a Policy that picks nodes itself.
type Placer interface {
	// Place returns a node with room for one copy of r, or place.None where there is none.
	Place(s *State, r *cluster.Request) place.NodeID
}

// Evictor is a Policy that chooses whom to evict. Others evict as clouds do; see evict.Rules.
type Evictor interface {
	// EvictionCosts returns the Cost of evict.Rules, which may be nil.
	EvictionCosts(s *State) func(id place.AllocationID, limit float64) float64
}

// Watcher is a Policy that keeps its own account of what runs.
// The scheduler tells it of the requests that were already running when it took over, too.
type Watcher interface {
	Started(s *State, r *cluster.Request, seats []place.Seat, start cluster.Millis)
	Ended(s *State, r *cluster.Request, seats []place.Seat, start cluster.Millis)
}

// Factory makes a fresh instance of one policy for each scheduler that runs it.
type Factory func() Policy
