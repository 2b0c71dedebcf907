package workload

import "github.com/usher/usher/internal/admission/core/cluster"

// Event is a known change in demand: from From until To, Factor times the usual arrivals come.
// Events that overlap multiply.
type Event struct {
	Type     string // "" for all types
	From, To cluster.Millis
	Factor   float64
}
