package requests

import (
	"slices"

	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// Resize changes the amounts that are given, on the nodes where a request runs. If refusal is set, only a repeat succeeds.
func (b *Book) Resize(e *Entry, amounts ledger.Amounts, pricePerHour *float64, refusal error) error {
	was := e.Asked
	demand, err := b.Catalog.Overlay(was.Demand, amounts)
	if err != nil {
		return err
	}
	if slices.Max(demand) == 0 {
		return failure.New(failure.Invalid, "the request would hold nothing; release it instead")
	}
	r, err := b.Catalog.Resized(e.Request, was.Demand, demand, was.Count, pricePerHour)
	if err != nil || slices.Equal(demand, was.Demand) && r.PricePerHour == was.PricePerHour {
		return err
	}
	if refusal != nil {
		return refusal
	}
	if whyNot := b.Scheduler.Resize(b.Journal.Now, e.allocation, r); whyNot != "" {
		return failure.New(failure.Conflict, "it cannot grow, and stays as it was: %s", whyNot)
	}
	return nil
}
