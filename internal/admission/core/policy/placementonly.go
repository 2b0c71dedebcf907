package policy

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// PlacementOnly returns a policy that admits all that fits, as AdmitAll does, and seats it as p would.
// What it earns over a baseline is the part of p's gain that is due to placement. It takes p over.
func PlacementOnly(p Policy) Policy {
	placer, places := p.(Placer)
	if !places {
		return AdmitAll{Placement: p.Needs().Placement}
	}
	unrefusing := placing{Placer: placer, needs: p.Needs()}
	if watcher, watches := p.(Watcher); watches {
		return placingAndWatching{unrefusing, watcher}
	}
	return unrefusing
}

type placing struct {
	Placer
	needs Needs
}

type placingAndWatching struct {
	placing
	Watcher
}

func (p placing) Needs() Needs { return p.needs }

func (placing) Admit(*State, *cluster.Request, []place.Seat) bool { return true }

func (placing) WhyNot(*State, *cluster.Request, []place.Seat) string { return "" }
