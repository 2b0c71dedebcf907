package queue

import (
	"math/bits"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/share"
)

// A group is the waiting requests that are alike, so that one look at the nodes answers for all.
type group struct {
	key   groupKey
	shape *cluster.Request // of any member
	place int              // among the groups
	share float64          // the largest of any resource of the cluster, for all the copies
	// outlook is nil unless the discipline Predicts.
	outlook *outlook

	tier      *tier
	account   *share.Account // nil where no rule tells customers apart
	partition *partition     // see partitionOf

	refusedAt   cluster.Millis // when the policy last refused a member
	forAPromise bool           // whether that was to keep a promise
	hopelessIn  int            // the epoch of the nodes in which no room could be planned

	members []*Entry // in order of arrival; nil where one has left
	size    int
	// least is a binary tree over the members, of the shortest declared lifetime below each branch.
	// A member counts as vacant in it while it holds a reservation.
	least []cluster.Millis
}

type groupKey struct {
	shape     string
	evictable bool
	declared  cluster.Millis // where the discipline ranks by it; else, under maintenance, whether there is one
	account   *share.Account
	traits    lifetime.Traits // unless the discipline is a baseline that predicts nothing
	// The baselines look at nothing below.
	pricePerHour float64
	waitsForever bool
}

// In a group's tree these sort after every declared lifetime.
const (
	undeclared = cluster.Forever
	vacant     = undeclared + 1
)

func (g *group) add(e *Entry) {
	if len(g.members) == len(g.least)/2 {
		g.repack()
	}
	e.group, e.slot = g, len(g.members)
	g.members = append(g.members, e)
	g.size++
	if e.reservation == nil {
		g.set(e.slot, e.declared)
	}
}

// repack closes the gaps, and leaves room for at least as many again.
func (g *group) repack() {
	members, leaves := g.members, 1<<bits.Len(uint(2*g.size))
	g.members, g.least, g.size = make([]*Entry, 0, leaves), make([]cluster.Millis, 2*leaves), 0
	for i := range g.least {
		g.least[i] = vacant
	}
	for _, e := range members {
		if e != nil {
			g.add(e)
		}
	}
}

func (g *group) set(slot int, declared cluster.Millis) {
	i := len(g.least)/2 + slot
	for g.least[i] = declared; i > 1; i /= 2 {
		g.least[i/2] = min(g.least[i], g.least[i^1])
	}
}

// oldest returns the oldest member that holds no reservation, or nil.
func (g *group) oldest() *Entry { return g.firstWithin(undeclared) }

// firstWithin returns the oldest member that declares no more than longest, or nil.
func (g *group) firstWithin(longest cluster.Millis) *Entry {
	if g.least[1] > longest {
		return nil
	}
	i, leaves := 1, len(g.least)/2
	for i < leaves {
		if i *= 2; g.least[i] > longest {
			i++
		}
	}
	return g.members[i-leaves]
}

const (
	// groupsInView bounds the work of one call to Next. More groups than that take turns,
	// at each event, or in a lull at each turnInLull until all have had one.
	groupsInView = 256
	turnInLull   = cluster.Minute
)

type groups struct {
	byKey map[groupKey]*group
	all   []*group
	first int // in view
	// turnAt is when the next are due in view, of the unseen that have not been since the last event.
	turnAt cluster.Millis
	unseen int
}

func (q *Queue) groupFor(r *cluster.Request) *group {
	key := groupKey{shape: string(r.AppendShape(make([]byte, 0, 64))), evictable: r.Evictable}
	if q.rules.RanksByDeclared {
		key.declared = r.DeclaredLifetime
	} else if len(q.windows) > 0 {
		key.declared = min(r.DeclaredLifetime, 1)
	}
	if q.shares.HasBounds() || q.heedsShares() || q.rules.TracksUsers {
		key.account = q.shares.Open(r)
	}
	if q.rules.Predicts {
		key.traits = lifetime.TraitsOf(r)
	} else if !q.rules.Baseline {
		key.traits = lifetime.TraitsOf(r).OfDeclaration()
	}
	if !q.rules.Baseline {
		key.pricePerHour, key.waitsForever = r.PricePerHour, r.Patience >= cluster.Forever
	}
	t := q.tierAt(r.PriorityTier)
	gs := &t.groups
	if g := gs.byKey[key]; g != nil {
		return g
	}
	g := &group{key: key, shape: r, place: len(gs.all), tier: t, account: key.account, refusedAt: -cluster.Forever, hopelessIn: -1}
	if g.account != nil {
		g.account.Waiting++
	}
	g.share = q.shareOf(r)
	if q.rules.Predicts {
		g.outlook = new(outlook)
	}
	if gs.byKey == nil {
		gs.byKey = map[groupKey]*group{}
	}
	gs.byKey[key], gs.all = g, append(gs.all, g)
	return g
}

func (q *Queue) leaveGroup(e *Entry) {
	g, gs := e.group, &e.group.tier.groups
	g.members[e.slot] = nil
	g.set(e.slot, vacant)
	if g.size--; g.size > 0 {
		return
	}
	last := len(gs.all) - 1
	gs.all[last].place = g.place
	gs.all[g.place], gs.all[last] = gs.all[last], nil
	gs.all = gs.all[:last]
	delete(gs.byKey, g.key)
	if g.account != nil {
		g.account.Waiting--
	}
	if last == 0 {
		q.dropTier(g.tier)
	}
}

func (gs *groups) inView() []*group {
	first := max(min(gs.first, len(gs.all)-groupsInView), 0)
	return gs.all[first:min(first+groupsInView, len(gs.all))]
}

func (gs *groups) rotate(now cluster.Millis) {
	if gs.unseen <= 0 || now < gs.turnAt {
		gs.unseen = len(gs.all)
	}
	gs.unseen -= max(min(groupsInView, len(gs.all)-gs.first), 1)
	if len(gs.all) <= groupsInView {
		gs.unseen = 0
	}
	gs.turnAt = now + turnInLull
	if gs.first += groupsInView; gs.first >= len(gs.all) {
		gs.first = 0
	}
}
