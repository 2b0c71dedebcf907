package share

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// RankFairTree works out each user's fair-share factor as Slurm's Fair Tree does. It walks the tree depth first, of
// siblings the one with the least usage for its share first, and the factor is a user's place from the end of that
// walk over the number of users. Siblings that tie have their children merged, and users that tie have the same factor.
func (b *Book) RankFairTree(now cluster.Millis) {
	b.begin(now)
	b.bands = append(b.bands[:0], b.root)
	b.walkFairTree(now, 0, 1, len(b.users))
}

// FairTreeFactor returns a leaf's factor as of the latest RankFairTree, above 0 and up to 1. A newer leaf has all ranked again.
func (b *Book) FairTreeFactor(now cluster.Millis, leaf *Account) float64 {
	if leaf.factor == 0 {
		b.RankFairTree(now)
	}
	return leaf.factor
}

// walkFairTree ranks the users in and below bands[from:to], which tie, and returns how many are left to rank.
func (b *Book) walkFairTree(now cluster.Millis, from, to, left int) int {
	first, rank := len(b.bands), left
	for _, a := range b.bands[from:to] {
		if a.isUser {
			a.factor, left = float64(rank)/float64(len(b.users)), left-1
			continue
		}
		usage, shares := 0.0, 0.0
		for _, child := range a.children {
			child.load = child.loadAt(now, b.decayPerSec)
			usage, shares = usage+child.usageAt(now, b.decayPerSec), shares+child.share
		}
		for _, child := range a.children {
			if usage > 0 && shares > 0 {
				child.load *= shares / usage // the inverse of Slurm's Level FS, by which cousins compare
			}
		}
		b.bands = append(b.bands, a.children...)
	}
	last := len(b.bands)
	slices.SortFunc(b.bands[first:last], func(x, y *Account) int { return cmp.Compare(x.load, y.load) })
	for i := first; i < last; {
		end := i + 1
		for end < last && b.bands[end].load == b.bands[i].load {
			end++
		}
		left, i = b.walkFairTree(now, i, end, left), end
	}
	b.bands = b.bands[:first]
	return left
}
