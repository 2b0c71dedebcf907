package auto

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
)

// results are what a policy did in each future of a set. Its revenues are less the penalties of evictions.
type results struct{ revenues, evictions scores }

func newResults(futures int) results { return results{make(scores, futures), make(scores, futures)} }

// An aim turns results into the scores that tuning compares. Its zero value aims at revenue alone.
//
// Without an eviction_penalty, the penalty is whatever it takes to evict far less than admit-all for the same revenue.
// No one sum of money does that both where evictions are rare and where they are constant, so it is set against
// admit-all's results in the same futures.
type aim struct{ plain results }

const (
	// Evictions above evictionGoal times admit-all's are dear: all of admit-all's would cost dearShare of its revenue.
	// Those below cost a little too.
	evictionGoal          = 0.19
	dearShare, cheapShare = 0.05, 0.002
	// Revenue that falls below revenueGoal times admit-all's counts shortfallWeight times more.
	revenueGoal, shortfallWeight = 0.998, 3
)

func (a aim) score(r results) scores {
	plainRevenue, plainEvictions := floats.Sum(a.plain.revenues), floats.Sum(a.plain.evictions)
	if a.plain.revenues == nil || plainRevenue <= 0 {
		return r.revenues
	}
	perEviction := plainRevenue / max(plainEvictions, 1)
	tooMany, tooLittle := floats.Sum(r.evictions) > evictionGoal*plainEvictions, floats.Sum(r.revenues) < revenueGoal*plainRevenue
	scored := make(scores, len(r.revenues))
	for i, revenue := range r.revenues {
		scored[i] = revenue - cheapShare*perEviction*r.evictions[i]
		if tooMany {
			scored[i] -= dearShare * perEviction * (r.evictions[i] - evictionGoal*a.plain.evictions[i])
		}
		if tooLittle {
			scored[i] -= shortfallWeight * (revenueGoal*a.plain.revenues[i] - revenue)
		}
	}
	return scored
}

// over puts into words how r compares with other, which it beats, as in "0.4% more than X, with 81% fewer evictions".
func (r results) over(other results, name string) string {
	own, others := floats.Sum(r.evictions), floats.Sum(other.evictions)
	if own+others == 0 {
		return r.revenues.over(other.revenues) + " than " + name
	}
	text := "about as much as " + name
	if share := floats.Sum(r.revenues)/floats.Sum(other.revenues) - 1; share >= 0.0005 {
		text = r.revenues.over(other.revenues) + " than " + name
	} else if share <= -0.0005 {
		text = fmt.Sprintf("%.1f%% less than %s", -100*share, name)
	}
	switch {
	case own < 0.995*others:
		return text + fmt.Sprintf(", with %.0f%% fewer evictions", 100*(1-own/others))
	case own > 1.005*others:
		return text + ", with more evictions"
	default:
		return text
	}
}
