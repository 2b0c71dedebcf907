package service

import (
	"slices"

	"github.com/usher/usher/internal/admission/cluster"
	"github.com/usher/usher/internal/admission/engine"
	"github.com/usher/usher/internal/admission/ledger"
	"github.com/usher/usher/internal/admission/units"
)

func (t *term) resize(e *entry, amounts ledger.Amounts, pricePerHour *float64) error {
	if e.Status != ledger.Admitted {
		return nil
	}
	was := e.request
	vector, err := t.catalog.overlay(was.Demand, amounts)
	if err != nil {
		return err
	}
	if slices.Max(vector) == 0 {
		return failure(Invalid, "the request would hold nothing; release it instead")
	}
	row := e.Request
	if row.PricePerHour = t.catalog.priceAfterResize(was, vector); pricePerHour != nil {
		row.PricePerHour = *pricePerHour
	}
	r, err := t.catalog.request(&row, vector)
	switch {
	case err != nil:
		return err
	case slices.Equal(vector, was.Demand) && r.PricePerHour == was.PricePerHour:
		return nil
	case !t.policy.file.General():
		return errFixedShapes
	}
	if verdict, why := t.real.Resize(t.now, e.lease, r); verdict != engine.Admitted {
		return failure(Conflict, "it cannot grow, and stays as it was: %s", why)
	}
	t.tallies.earn(t.now, was, t.realSide(), -1)
	t.tallies.earn(t.now, r, t.realSide(), 1)
	t.resizeInTwin(e, r)
	e.request, e.Demand, e.PricePerHour, e.Seats = r, row.Demand, row.PricePerHour, t.nodes.stored(t.real.Lookup(e.lease).Seats)
	t.write(e)
	t.real.line.Resized()
	t.serveLines()
	return nil
}

// priceAfterResize changes a price as the largest share of a node changes.
func (c *catalog) priceAfterResize(was *cluster.Request, demand cluster.Vector) float64 {
	if share := was.Demand.LargestShare(c.largest); share > 0 {
		return min(was.PricePerHour*(demand.LargestShare(c.largest)/share), units.MaxNumber)
	}
	return was.PricePerHour
}

var errFixedShapes = failure(Conflict, "the live policy knows only the nodes and types that it was trained for; run auto, or a policy that it trained")
