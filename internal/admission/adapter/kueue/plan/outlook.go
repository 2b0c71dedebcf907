package plan

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
)

// An Outlook is what has been learned about a workload. It never changes, so those that are alike may share one.
type Outlook struct {
	rank func(wait, backlog cluster.Millis) ranks

	lifetime *lifetime.Distribution
	// Half of those like it end within median, and likelyShare within likely, on which it may fill a gap.
	median, likely cluster.Millis
	work           cluster.Millis // how long it would take if it had the whole cohort
}

const likelyShare = 0.75

// ranks say how strongly a workload calls for the reservation, and for room that is free. The higher goes first.
type ranks struct {
	reservation, gap float64
	isOverdue        bool // it has waited long enough for a reservation that may leave much quota idle
}

// overdueAfter is in due times. A drain of unknown length delays the whole queue, so it is the last resort.
const overdueAfter = 3

// Each outlook is for a workload with that lifetime, which takes that share of its cohort.
func newOutlook(d *lifetime.Distribution, share float64, rank func(wait, backlog cluster.Millis) ranks) *Outlook {
	const longest = 365 * cluster.Day // so that a long queue adds up without overflow
	traits := order.TraitsOf(share, d)
	return &Outlook{
		rank: rank, lifetime: d, work: min(traits.Work(), longest),
		median: d.Quantile(0.5), likely: d.Quantile(likelyShare),
	}
}

// ForSlowdown ranks by a learned order, under which a wide workload is due after so long.
func ForSlowdown(d *lifetime.Distribution, share float64, o order.Order, due cluster.Millis) *Outlook {
	traits := order.TraitsOf(share, d)
	return newOutlook(d, share, func(wait, backlog cluster.Millis) ranks {
		facts := order.Facts{Traits: traits, Waited: max(wait, 0), Due: o.DueBehind(due, backlog)}
		return ranks{o.Rank(&facts), o.GapRank(&facts), o.Lateness(&facts) >= overdueAfter}
	})
}

// ForRevenue ranks by what a workload pays for its share. A day's wait counts as paying twice as much,
// so that none waits for ever.
func ForRevenue(d *lifetime.Distribution, share, pricePerHour float64) *Outlook {
	const leastWorth = 1e-6
	worth := math.Log2(max(pricePerHour/share, leastWorth))
	return newOutlook(d, share, func(wait, _ cluster.Millis) ranks {
		rank := worth + float64(wait)/float64(cluster.Day)
		return ranks{rank, rank, true}
	})
}

// ByArrival ranks the first to come first.
func ByArrival(d *lifetime.Distribution, share float64) *Outlook {
	return newOutlook(d, share, func(wait, _ cluster.Millis) ranks { return ranks{float64(wait), float64(wait), true} })
}
