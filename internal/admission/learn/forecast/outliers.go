package forecast

import (
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Futures repeat the window of arrivals, so one mistaken request in it would be expected again and again.
// A request is therefore left out where, in any of its traits, it is over outlierFactor times the third
// highest of its type. A rare type is compared with the second highest of all requests instead, so it
// counts from its second arrival, however valuable it is.
const (
	outlierFactor            = 4
	rankInType, rankAmongAll = 3, 2
	rareBelow                = 30 // arrivals in the window
)

// traits are the numbers of a request that can sway a training.
type traits [7]float64

func traitsOf(r *cluster.Request, capacity cluster.Vector) traits {
	const tiny = 1e-12 // for a request that needs nothing
	copyShare, copies := max(r.Demand.LargestShare(capacity), tiny), float64(r.Count)
	return traits{
		r.RevenuePerHour(), r.PricePerHour / copyShare, copies, copyShare, copies * copyShare,
		float64(r.DeclaredLifetime), float64(r.Patience),
	}
}

// peers holds the highest values of each trait among some requests, in falling order.
type peers struct {
	count   int
	highest [len(traits{})][rankInType]float64
}

func (p *peers) add(t traits) {
	p.count++
	for i, value := range t {
		if value <= p.highest[i][rankInType-1] {
			continue
		}
		for rank, held := range p.highest[i] {
			if value > held {
				p.highest[i][rank], value = value, held
			}
		}
	}
}

func (p *peers) isOutlier(t traits, rank int) bool {
	for i, value := range t {
		if value > outlierFactor*p.highest[i][rank-1] {
			return true
		}
	}
	return false
}

// dropOutliers removes them from the window, which it never empties.
func (o *Outlook) dropOutliers(capacity cluster.Vector) {
	if len(o.window) < rareBelow {
		return
	}
	all, byType := &peers{}, map[*cluster.Name]*peers{}
	for _, a := range o.window {
		t, like := traitsOf(a.request, capacity), byType[a.request.Type]
		if like == nil {
			like = &peers{}
			byType[a.request.Type] = like
		}
		all.add(t)
		like.add(t)
	}
	o.window = slices.DeleteFunc(o.window, func(a seen) bool {
		t, like := traitsOf(a.request, capacity), byType[a.request.Type]
		if like.count >= rareBelow {
			return like.isOutlier(t, rankInType)
		}
		isOutlier := all.isOutlier(t, rankAmongAll)
		if isOutlier && like.count == 1 {
			o.Unconfirmed = append(o.Unconfirmed, a.request.Type)
		}
		return isOutlier
	})
}
