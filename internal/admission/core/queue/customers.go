package queue

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/share"
)

// mostPasses is how many of a customer's requests may start before one that waits for its quota. The rest then
// wait for that one, or a stream of small requests would keep a large one out for good.
const mostPasses = 32

// A firstInLine is the request that has the next turn at a customer's quota or limit.
type firstInLine struct {
	entry  *Entry
	passes int
}

// SetSite puts new rules in force. The book, which may be nil, must be a fresh one for those rules.
func (q *Queue) SetSite(site *cluster.Site, book *share.Book) {
	if site == nil {
		site = &cluster.Site{}
	}
	q.windows, q.depth = windowsOf(site), max(site.ReservationDepth, 1)
	q.shares, q.firstInLine = book, map[*share.Account]*firstInLine{}
	q.tiers = nil
	for e := range q.Entries {
		q.groupFor(e.Request).add(e)
	}
	for _, res := range q.reservations {
		q.pledge(res.holder, 1)
	}
	q.outdate()
	q.epoch, q.claimsKnown, q.surveyed = q.epoch+1, false, moment{}
	q.slurm.noteRulesChanged()
}

// UsageChanged notes that usage has been set from outside.
func (q *Queue) UsageChanged() {
	q.surveyed, q.calm = moment{}, false
	q.slurm.noteRulesChanged()
}

// A moment tells whether time has passed or a request has joined.
type moment struct {
	at     cluster.Millis
	joined int64
}

func (q *Queue) heedsShares() bool { return q.shares.Shared() && !q.rules.Baseline }

// survey works out how the customers that wait stand against their shares.
func (q *Queue) survey(now cluster.Millis) {
	if !q.heedsShares() || q.surveyed == (moment{now, q.joined}) && q.allInView() {
		return
	}
	q.surveyed = moment{now, q.joined}
	q.shares.BeginSurvey()
	q.shares.Contend(q.oldest.group.account)
	for _, res := range q.reservations {
		q.shares.Contend(res.holder.group.account)
	}
	for _, t := range q.tiersInView() {
		for _, g := range t.inView() {
			q.shares.Contend(g.account)
		}
	}
	q.shares.EndSurvey(now)
}

// borrows is added to the standing of a request that needs more than its quota.
const borrows = 1 << 30

// standingOf orders the requests of one tier before any rank does: the lower goes first.
// Those within their quotas go before those who would borrow, and then the shares count.
func (q *Queue) standingOf(g *group) (standing int) {
	if g.account == nil || q.rules.Baseline {
		return 0
	}
	if q.shares.Shared() {
		standing = g.account.Standing()
	}
	if q.shares.HasBounds() && g.account.WouldBorrow(g.shape) {
		standing += borrows
	}
	return standing
}

// claimsOnOverdrawn returns the claims that bind a request of an overdrawn customer: also those of others in its tier.
// Otherwise its small requests would take each bit of room before enough had come free for anyone else's.
func (q *Queue) claimsOnOverdrawn(now cluster.Millis, level int32) []*group {
	if !q.claimsKnown {
		q.findClaims(now)
	}
	if c := &q.overdrawnClaims; !c.known || c.level != level {
		c.known, c.level, c.groups = true, level, c.groups[:0]
		for _, g := range q.claims {
			if g.tier.level > level || g.tier.level == level && !q.shares.IsOverdrawn(g.account) {
				c.groups = append(c.groups, g)
			}
		}
	}
	return q.overdrawnClaims.groups
}

type overdrawnClaims struct {
	known  bool
	level  int32
	groups []*group
}

func (q *Queue) pledge(e *Entry, sign int) {
	if q.shares.HasBounds() {
		e.group.account.Pledge(e.Request, sign)
	}
}

// Breach returns a quota or limit that keeps r from starting now, if there is one.
func (q *Queue) Breach(r *cluster.Request) share.Breach {
	if q.judged != nil {
		return q.BreachOf(q.judged)
	}
	return q.BreachOf(&Entry{Request: r, number: q.joined + 1})
}

// BreachOf is Breach for a request that waits.
func (q *Queue) BreachOf(e *Entry) share.Breach {
	if !q.shares.HasBounds() {
		return share.Breach{}
	}
	q.pledgeBelow(e.Request.PriorityTier, -1)
	breach := q.shares.Check(e.Request, e.reservation != nil)
	q.pledgeBelow(e.Request.PriorityTier, 1)
	if breach.Of != nil || len(q.firstInLine) == 0 {
		return breach
	}
	for a := q.shares.Open(e.Request); a != nil; a = a.Parent() {
		first := q.firstInLine[a]
		if first == nil || !first.entry.goesBefore(e) || first.entry.group.hopelessIn == q.epoch {
			continue
		}
		if first.entry.Request.PriorityTier > e.Request.PriorityTier || first.passes >= mostPasses && e.reservation == nil {
			return share.KeptForAnother(a)
		}
	}
	return breach
}

// pledgeBelow frees or renews the pledges of lower tiers, which a higher one need not heed.
func (q *Queue) pledgeBelow(level int32, sign int) {
	for i := len(q.reservations) - 1; i >= 0 && q.reservations[i].level() < level; i-- {
		q.pledge(q.reservations[i].holder, sign)
	}
}

// withinBounds reports whether e's quotas and limits let it start. If not, it may become the first in line for them.
func (q *Queue) withinBounds(e *Entry) bool { return !q.shares.HasBounds() || q.queueForBounds(e) }

func (q *Queue) queueForBounds(e *Entry) bool {
	breach := q.BreachOf(e)
	if breach.Of == nil {
		return true
	}
	// One that needs a loan may wait for good, and must not stop the rest of its customer's.
	if first := q.firstInLine[breach.Of]; !breach.NeedsLoan && !breach.Lasting && (first == nil || e.goesBefore(first.entry)) {
		q.firstInLine[breach.Of] = &firstInLine{entry: e}
	}
	return false
}

// notePass counts a start against those who are first in line for the same quotas.
func (q *Queue) notePass(r *cluster.Request) {
	for a := q.shares.Open(r); a != nil; a = a.Parent() {
		if first := q.firstInLine[a]; first != nil {
			first.passes++
		}
	}
}

func (q *Queue) leaveLine(e *Entry) {
	for a := e.group.account; a != nil; a = a.Parent() {
		if first := q.firstInLine[a]; first != nil && first.entry == e {
			delete(q.firstInLine, a)
		}
	}
}

// addToOwnBacklog allows for a customer's backlog being served only at the rate of its share. Otherwise all its
// requests would soon count as overdue, and go by age alone.
func (q *Queue) addToOwnBacklog(e *Entry) {
	if a := e.group.account; q.heedsShares() {
		// An order is due after a part of the work ahead. With this slack, a request is due well after its turn by age.
		const leastPart, slack, longest = 0.001, 6, 3650 * cluster.Day
		e.ahead = max(e.ahead, min(cluster.FromHours(slack*a.Backlog.Hours()/max(a.Part(), leastPart)), longest))
		a.Backlog += e.work
	}
}
