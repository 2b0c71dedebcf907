package scheduler

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Quote is what a request would meet now.
type Quote struct {
	// LowestPrice is that of a copy for an hour, to four digits. It means nothing unless the request is Admissible.
	LowestPrice float64
	Admissible  bool
	// Fits is how many such requests there is room for, outside the headroom and within its customer's quotas and limits.
	Fits   int
	Reason string
}

// Quote finds the lowest price at which a request of one set would start now, and changes nothing.
// It takes a policy that admits at one price to admit at any higher one.
func (s *Scheduler) Quote(now cluster.Millis, r *cluster.Request) Quote {
	const cheapest, dearest, within = 1e-9, 1e12, 1 + 1e-6
	try := func(price float64) *Event {
		priced := *r
		priced.PricePerHour, priced.Patience = price, 0
		return s.Try(now, &priced)
	}
	q := Quote{Fits: s.shares.HowManyWithinBounds(r, s.copiesOutsideHeadroom(r)/r.Count)}
	if try(0).Kind != Started {
		refused, admitted := cheapest, dearest
		for hasPrice := try(dearest).Kind == Started; hasPrice && admitted > refused*within; {
			if middle := math.Sqrt(refused * admitted); try(middle).Kind == Started {
				admitted = middle
			} else {
				refused = middle
			}
		}
		q.LowestPrice = admitted
		// The threshold may itself be a round price, which lies between the two.
		for _, round := range []float64{roundedUp(admitted), roundedUp(refused)} {
			if try(round).Kind == Started {
				q.LowestPrice = round
			}
		}
	}
	e := try(q.LowestPrice)
	q.Admissible, q.Reason = e.Kind == Started, e.Explain()
	return q
}

// roundedUp returns the least price of four digits that is no lower.
func roundedUp(price float64) float64 {
	exponent := int(math.Floor(math.Log10(price))) - 3
	digits := math.Ceil(price / math.Pow10(exponent))
	if exponent < 0 {
		return digits / math.Pow10(-exponent) // which, unlike a product, is the float nearest to the decimal
	}
	return digits * math.Pow10(exponent)
}

func (s *Scheduler) copiesOutsideHeadroom(r *cluster.Request) int {
	fleet, most := s.state.Fleet, cluster.Amount(cluster.MaxCount)
	for j, kept := range s.state.Headroom {
		if r.Demand[j] > 0 {
			most = min(most, (fleet.TotalCapacity()[j]-fleet.TotalUsed()[j]-kept)/r.Demand[j])
		}
	}
	if most <= 0 {
		return 0
	}
	return fleet.CopiesThatFit(r, int(most))
}
