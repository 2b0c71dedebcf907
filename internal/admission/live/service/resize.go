package service

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/ledger"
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
	shape, err := t.reshaped(e, vector, e.Count, pricePerHour)
	r := shape.request
	switch {
	case err != nil:
		return err
	case slices.Equal(vector, was.Demand) && r.PricePerHour == was.PricePerHour:
		return nil
	case !t.policy.file.General():
		return errFixedShapes
	case t.real.line.BarsGrowth(e.lease, vector):
		return failure(Conflict, "it cannot grow, and stays as it was: the room is kept for a request that waits")
	}
	if verdict, why := t.real.Resize(t.now, e.lease, r); verdict != engine.Admitted {
		return failure(Conflict, "it cannot grow, and stays as it was: %s", why)
	}
	t.recordReshaped(e, shape)
	t.resizeInTwin(e, r)
	t.real.line.Resized()
	t.serveLines()
	return nil
}

// A reshaping is another size for a request, for the engine and for the ledger.
type reshaping struct {
	request *cluster.Request
	demand  ledger.Amounts
}

// reshaped returns e with another demand and count, and price unless that is nil.
func (t *term) reshaped(e *entry, vector cluster.Vector, count int, pricePerHour *float64) (reshaping, error) {
	row := e.Request
	if row.Count, row.PricePerHour = count, t.catalog.priceAfterResize(e.request, vector); pricePerHour != nil {
		row.PricePerHour = *pricePerHour
	}
	r, err := t.catalog.request(&row, vector)
	return reshaping{r, row.Demand}, err
}

func (e *entry) reshape(to reshaping) {
	e.request, e.Demand, e.PricePerHour = to.request, to.demand, to.request.PricePerHour
}

// recordReshaped notes that a request now runs as the real engine has it.
func (t *term) recordReshaped(e *entry, to reshaping) {
	t.tallies.earn(t.now, e.request, t.realSide(), -1)
	t.tallies.earn(t.now, to.request, t.realSide(), 1)
	e.reshape(to)
	e.Seats = t.nodes.stored(t.real.Lookup(e.lease).Seats)
	t.write(e)
}

// priceAfterResize changes a price as the largest share of a node changes.
func (c *catalog) priceAfterResize(was *cluster.Request, demand cluster.Vector) float64 {
	if share := was.Demand.LargestShare(c.largest); share > 0 {
		return min(was.PricePerHour*(demand.LargestShare(c.largest)/share), units.MaxNumber)
	}
	return was.PricePerHour
}

var errFixedShapes = failure(Conflict, "the live policy knows only the nodes and types that it was trained for; run auto, or a policy that it trained")
