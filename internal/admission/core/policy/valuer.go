package policy

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// Valuer runs a rule that puts a value on each state: what the cluster can expect to earn from
// requests yet to come. It admits a request that pays for the fall in that value:
//
//	price [1/h] × mean lifetime [h] ≥ V(state) − V(state with the request)
//
// Source: Feldman et al., equation (5).
type Valuer struct {
	*Meter
	parts []valuePart
}

// A valuePart is one part of the sum that is a state's value.
type valuePart interface {
	value(reading []float64) float64
	// rise is value(after) − value(before).
	rise(before, after []float64) float64
	// share is how much of a fall a request of that lifetime is charged.
	share(lifetimeHours float64) float64
	words() string
}

// Value returns the value of the state with that reading, up to a constant.
func (v *Valuer) Value(reading []float64) float64 {
	sum := 0.0
	for _, part := range v.parts {
		sum += part.value(reading)
	}
	return sum
}

// Rise returns how much more one state is worth than another.
func (v *Valuer) Rise(before, after []float64) float64 {
	sum := 0.0
	for _, part := range v.parts {
		sum += part.rise(before, after)
	}
	return sum
}

// Surplus returns what r pays over its life, less what its room is worth.
func (v *Valuer) Surplus(r *cluster.Request, before, after []float64) float64 {
	hours := v.typeOf(r).lifetimeHours
	if hours == 0 {
		return 0
	}
	surplus := r.RevenuePerHour() * hours
	for _, part := range v.parts {
		if rise := part.rise(before, after); rise != 0 {
			surplus += rise * part.share(hours)
		}
	}
	return surplus
}

// Admit implements Policy.
func (v *Valuer) Admit(s *State, r *cluster.Request, seats []place.Seat) bool {
	before, after := v.whatIf(s, r, seats)
	return v.Surplus(r, before, after) >= 0
}

// WhyNot implements Policy.
func (v *Valuer) WhyNot(s *State, r *cluster.Request, seats []place.Seat) string {
	before, after := v.whatIf(s, r, seats)
	hours := v.typeOf(r).lifetimeHours
	pays := r.RevenuePerHour() * hours
	why := fmt.Sprintf("refused to keep room: it would pay about %.3g in %.3g hours, and its room is worth %.3g to later requests",
		pays, hours, pays-v.Surplus(r, before, after))
	largest, cause := 0.0, ""
	for _, part := range v.parts {
		if fall := -part.rise(before, after) * part.share(hours); fall > largest {
			largest, cause = fall, ", most of all by "+part.words()
		}
	}
	return why + cause
}
