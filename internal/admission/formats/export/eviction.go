package export

import (
	"fmt"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
)

var (
	evictable     = Variable{Name: "evictable", Type: "bool", Meaning: "Whether the request is evictable."}
	evictableHeld = Variable{Name: "evictable_held", Type: byName, Meaning: "By resource, what the evictable requests that run hold in all."}
)

// evictableShare follows the formula of policy.Eviction, from the bindings of worth.
func (w *writer) evictableShare(p *policy.Reserve) []binding {
	e := p.Eviction
	if e.FreeShare == 0 {
		return []binding{{"own_share", "0.0"}}
	}
	product := number(e.FreeShare) + strings.Repeat(" * smallness", e.SizeExponent) + strings.Repeat(" * cheapness", policy.WorthExponent)
	return []binding{
		{"smallness", fmt.Sprintf("%s / (cost * %s)", number(e.UsualCost), w.read(copies))},
		{"cheapness", number(e.UsualWorth) + " / worth"},
		{"own_share", "cost == 0.0 ? 0.0 : " + product},
	}
}

// leftFree returns what the request would leave of a resource, in usher's own small unit, so that a tie rounds the same way.
func (w *writer) leftFree(p *policy.Reserve, resource string) string {
	unit := number(float64(cluster.Unit))
	left := w.readKey(free.after(), resource) + " * " + unit
	if p.Eviction == nil {
		return left
	}
	return fmt.Sprintf("%s + (%s ? 0.0 : %s * %s)", left, w.read(evictable), w.readKey(evictableHeld, resource), unit)
}
