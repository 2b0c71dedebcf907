package reading

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// A Resize is a row that changes the size of a running request.
type Resize struct {
	Target string // the request's id
	At     cluster.Millis
	Demand cluster.Vector // of each copy; below 0 where it stays as it was
	Price  float64        // units.NoPrice if it follows the demand
	Line   int
}

// AddResize takes a resize. Its request may come later in the file.
func (b *Builder) AddResize(r Resize) {
	r.Target = strings.Clone(r.Target)
	b.resizes = append(b.resizes, r)
}

// resizeTargets returns the request that each resize names.
func (b *Builder) resizeTargets(rows []*Entry) (map[string]*Entry, error) {
	if len(b.resizes) == 0 {
		return nil, nil
	}
	targets := map[string]*Entry{}
	for _, r := range b.resizes {
		targets[r.Target] = nil
	}
	for _, e := range rows {
		if _, named := targets[e.ID]; named {
			targets[e.ID] = e
		}
	}
	for _, r := range b.resizes {
		subject := "resizes " + spelling.Quote(r.Target)
		switch e := targets[r.Target]; {
		case e == nil:
			return nil, fault.At(b.Summary.File, r.Line, subject+", but no request has that id", "give the id of an earlier request")
		case r.At < e.start() && !e.Running || r.At > e.end():
			return nil, fault.At(b.Summary.File, r.Line, subject+" at a time when it does not run", "give a time from its start to its end")
		case len(e.Shape.sets) > 1:
			return nil, fault.At(b.Summary.File, r.Line, subject+", which has several sets", "resize only a request whose copies are alike")
		}
	}
	return targets, nil
}

// addResizes gives the trace the resizes of its rows.
func (b *Builder) addResizes(trace *workload.Trace, targets map[string]*Entry) {
	if len(b.resizes) == 0 {
		return
	}
	slices.SortStableFunc(b.resizes, func(x, y Resize) int { return cmp.Compare(x.At, y.At) })
	trace.Resizes = map[string][]workload.Resize{}
	for _, r := range b.resizes {
		e := targets[r.Target]
		if e.Shape.request.Type == nil { // it is outside the period
			continue
		}
		was := workload.Resize{Demand: e.Shape.request.Demand, PricePerHour: e.Shape.request.PricePerHour}
		if earlier := trace.Resizes[e.ID]; len(earlier) > 0 {
			was = earlier[len(earlier)-1]
		}
		for j, amount := range r.Demand {
			if amount < 0 {
				r.Demand[j] = was.Demand[j]
			}
		}
		if !units.IsPrice(r.Price) && b.Cluster != nil {
			r.Price = was.PricePerHour
			if share := was.Demand.LargestShare(b.largest); share > 0 {
				r.Price = min(r.Price*(r.Demand.LargestShare(b.largest)/share), notation.MaxNumber)
			}
		}
		trace.Resizes[e.ID] = append(trace.Resizes[e.ID], workload.Resize{After: max(r.At-e.start(), 0), Demand: r.Demand, PricePerHour: r.Price})
	}
}
