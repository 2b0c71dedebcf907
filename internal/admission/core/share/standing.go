package share

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Lead is how far a customer's usage over its share may exceed that of a sibling who also waits, before the sibling
// goes first. Within it, the queue's own order decides. Under a standing backlog it bounds the error of each share.
const Lead = 0.01

// Shared reports whether usher's own orders must heed the shares.
func (b *Book) Shared() bool { return b != nil && b.site.Shared }

// BeginSurvey starts to work out the standings of those who wait. Contend names each, and EndSurvey ranks them.
func (b *Book) BeginSurvey() {
	b.surveys++
	b.root.contested = b.root.contested[:0]
}

// Contend notes that requests of a leaf wait.
func (b *Book) Contend(leaf *Account) {
	var below *Account
	for a := leaf; a != nil; below, a = a, a.parent {
		known := a.surveyed == b.surveys || a == b.root
		if !known {
			a.surveyed, a.contested = b.surveys, a.contested[:0]
		}
		if below != nil {
			a.contested = append(a.contested, below)
		}
		if known {
			return
		}
	}
}

// EndSurvey gives each leaf that contends its standing.
func (b *Book) EndSurvey(now cluster.Millis) {
	b.begin(now)
	b.bands = append(b.bands[:0], b.root)
	b.rankBelow(now, 0, 1, 0)
}

// Standing orders the leaves of the latest survey: the lower goes first, and among equals the queue's order decides.
func (a *Account) Standing() int { return a.standing }

// IsOverdrawn reports whether a leaf of the latest survey, or a customer above it, is beyond its Lead over
// a sibling that waits, and also runs more than its part of what those siblings run.
func (b *Book) IsOverdrawn(leaf *Account) bool { return leaf.surveyed == b.surveys && leaf.overdrawn }

// rankBelow ranks all below the accounts in bands[from:to], which stand level, and returns the next standing that is free.
// The children of each fall into bands no wider than Lead. The first bands of them all stand level, and so on.
func (b *Book) rankBelow(now cluster.Millis, from, to, standing int) int {
	first := len(b.bands)
	for _, parent := range b.bands[from:to] {
		if parent.isUser {
			parent.standing = standing
			continue
		}
		b.sortIntoBands(now, parent)
		b.bands = append(b.bands, parent.contested...)
	}
	last := len(b.bands)
	slices.SortStableFunc(b.bands[first:last], func(x, y *Account) int { return x.standing - y.standing })
	next := standing
	for i := first; i < last; {
		end := i + 1
		for end < last && b.bands[end].standing == b.bands[i].standing {
			end++
		}
		next, i = b.rankBelow(now, i, end, next), end
	}
	b.bands = b.bands[:first]
	return max(next, standing+1)
}

// sortIntoBands numbers the contending children of a parent by band, in their standing.
func (b *Book) sortIntoBands(now cluster.Millis, parent *Account) {
	if len(parent.contested) == 1 {
		parent.contested[0].standing, parent.contested[0].overdrawn = 0, parent.overdrawn
		return
	}
	perSec, shares := 0.0, 0.0
	for _, a := range parent.contested {
		a.load, perSec, shares = a.loadAt(now, b.decayPerSec), perSec+a.perSec, shares+a.share
	}
	slices.SortFunc(parent.contested, func(x, y *Account) int { return cmp.Compare(x.load, y.load) })
	band, reach := -1, -1.0
	for _, a := range parent.contested {
		if a.load > reach {
			band, reach = band+1, a.load*(1+Lead)
		}
		a.standing, a.overdrawn = band, parent.overdrawn || band > 0 && a.perSec*shares > perSec*a.share
	}
}

// loadAt returns usage over share, which is infinite without a share.
func (a *Account) loadAt(now cluster.Millis, decayPerSec float64) float64 {
	if a.share == 0 {
		return math.Inf(1)
	}
	return a.usageAt(now, decayPerSec) / a.share
}

// Part returns the part of the cluster that a leaf gets while those of the latest survey go on waiting.
func (a *Account) Part() float64 {
	part := 1.0
	for at := a; at.parent != nil; at = at.parent {
		shares := at.share
		for _, sibling := range at.parent.contested {
			if sibling != at {
				shares += sibling.share
			}
		}
		if shares > 0 {
			part *= at.share / shares
		}
	}
	return part
}
