package queue

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// A higher priority tier starts before a lower one, in every discipline:
//
//   - It is served first, and heeds no reservation of a lower tier. Those are planned again around its own.
//   - A lower tier passes its reservation only on declared lifetimes, never on a guess.
//   - While it waits without a reservation, it claims the nodes that it could run on, and no lower tier starts there.
//   - The policy holds back only the lowest tier.

// A tier is the groups of one priority tier.
type tier struct {
	level int32
	groups
}

// groupsOfAllTiersInView bounds the work of one call to Next where there are many tiers. Lower ones wait.
const groupsOfAllTiersInView = 8 * groupsInView

// tierAt returns the tier of that level, which is added if it is new.
func (q *Queue) tierAt(level int32) *tier {
	i, found := slices.BinarySearchFunc(q.tiers, level, func(t *tier, level int32) int { return cmp.Compare(level, t.level) })
	if !found {
		t := cmp.Or(q.idleTier, &tier{})
		t.level, t.unseen, q.idleTier = level, 0, nil
		q.tiers = slices.Insert(q.tiers, i, t)
	}
	return q.tiers[i]
}

func (q *Queue) dropTier(t *tier) {
	i := slices.Index(q.tiers, t)
	q.tiers, q.idleTier = slices.Delete(q.tiers, i, i+1), t
}

// tiersInView returns the highest tiers.
func (q *Queue) tiersInView() []*tier {
	if len(q.tiers) <= groupsOfAllTiersInView/groupsInView {
		return q.tiers
	}
	seen := 0
	for i, t := range q.tiers {
		if seen >= groupsOfAllTiersInView {
			return q.tiers[:i]
		}
		seen += min(len(t.all), groupsInView)
	}
	return q.tiers
}

// claimsAbove returns the groups of higher tiers that claim nodes, the highest first.
func (q *Queue) claimsAbove(now cluster.Millis, level int32) []*group {
	if len(q.tiers) == 0 || q.tiers[0].level <= level || q.slurm != nil {
		return nil
	}
	if !q.claimsKnown {
		q.findClaims(now)
	}
	above, _ := slices.BinarySearchFunc(q.claims, level, func(g *group, level int32) int { return cmp.Compare(level, g.tier.level) })
	return q.claims[:above]
}

// findClaims lists the groups with a member that would take room if there were any, and has none reserved.
func (q *Queue) findClaims(now cluster.Millis) {
	q.claims, q.claimsKnown, q.overdrawnClaims.known = q.claims[:0], true, false
	for _, t := range q.tiersInView() {
		for _, g := range t.all[:min(len(t.all), groupsOfAllTiersInView)] {
			if e := g.oldest(); e != nil && q.mayHold(now, e) && q.withinBounds(e) {
				q.claims = append(q.claims, g)
			}
		}
		for _, res := range q.reservations {
			if !res.planned && res.holder.group.tier == t {
				q.claims = append(q.claims, res.holder.group)
			}
		}
	}
}

// goesBefore reports whether e is of a higher tier than other, or else came first.
func (e *Entry) goesBefore(other *Entry) bool {
	return cmp.Or(cmp.Compare(other.Request.PriorityTier, e.Request.PriorityTier), cmp.Compare(e.number, other.number)) < 0
}
