package share

import (
	"fmt"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/spelling"
)

// unbounded is the quota or limit of a resource that has none.
const unbounded cluster.Amount = -1

// bounds is what a customer may run, and what counts against that.
type bounds struct {
	quota, lends, limit cluster.Vector // nil for an account without bounds
	maxRunning          int
	// Requests that hold a reservation are pledged: no other may use up what they will need.
	running, pledged tally
	// loanable is what its children lend less what they borrow, by resource; onceKept counts their pledges as running.
	loanable, onceKept cluster.Vector
	// lendsInAll is what its children would lend if they ran nothing.
	lendsInAll cluster.Vector
}

type tally struct {
	requests int
	amounts  cluster.Vector // nil for an account without bounds
}

func isBounded(c *cluster.Customer) bool { return len(c.Quota)+len(c.Limit)+c.MaxRunning > 0 }

// HasBounds reports whether any customer has a quota or a limit.
func (b *Book) HasBounds() bool { return b != nil && b.hasBounds }

func (b *Book) setBounds(a *Account, c *cluster.Customer) {
	if !isBounded(c) {
		return
	}
	vector := func(amounts cluster.Amounts, otherwise cluster.Amount) cluster.Vector {
		v := make(cluster.Vector, len(b.resources))
		for j, name := range b.resources {
			amount, given := amounts[name]
			if !given {
				amount = otherwise
			}
			v[j] = amount
		}
		return v
	}
	a.quota, a.lends, a.limit = vector(c.Quota, unbounded), vector(c.Lends, 0), vector(c.Limit, unbounded)
	a.maxRunning, a.running.amounts, a.pledged.amounts = c.MaxRunning, vector(nil, 0), vector(nil, 0)
	p := a.parent
	if p.loanable == nil {
		p.loanable, p.onceKept, p.lendsInAll = vector(nil, 0), vector(nil, 0), vector(nil, 0)
	}
	for j := range a.quota {
		p.lendsInAll[j] += a.balance(j, 0)
	}
	a.post(1)
}

// balance returns what a lends of a resource when it uses so much, or as a negative amount what it borrows.
func (a *Account) balance(j int, used cluster.Amount) cluster.Amount {
	if a.quota[j] == unbounded {
		return 0
	}
	return min(a.quota[j]-used, a.lends[j])
}

// post adds a's balances to its parent's sums, or with a sign of -1 takes them out.
func (a *Account) post(sign cluster.Amount) {
	for j := range a.quota {
		a.parent.loanable[j] += sign * a.balance(j, a.running.amounts[j])
		a.parent.onceKept[j] += sign * a.balance(j, a.running.amounts[j]+a.pledged.amounts[j])
	}
}

// count adds r to one of a's tallies, or with a sign of -1 takes it out.
func (a *Account) count(t *tally, r *cluster.Request, sign int) {
	a.post(-1)
	t.requests += sign * r.SetCount()
	for j := range t.amounts {
		t.amounts[j] += cluster.Amount(sign) * total(r, j)
	}
	a.post(1)
}

// total returns what all of r's copies need of a resource.
func total(r *cluster.Request, j int) (sum cluster.Amount) {
	if r.Sets == nil {
		return r.Demand[j] * cluster.Amount(r.Count)
	}
	for _, set := range r.Sets {
		sum += set.Demand[j] * cluster.Amount(set.Count)
	}
	return sum
}

// Pledge keeps what r will need of its customer's bounds from others, or with a sign of -1 frees it again.
func (a *Account) Pledge(r *cluster.Request, sign int) {
	for at := a; at.parent != nil; at = at.parent {
		at.count(&at.pledged, r, sign)
	}
}

// Breach is a bound that a request would exceed. Its zero value is none.
type Breach struct {
	// Of is the customer whose bound it is.
	Of *Account
	// Lasting is true where the request would exceed it even if nothing else ran, and NeedsLoan where it would
	// then exceed a quota.
	Lasting, NeedsLoan bool

	kind           boundKind
	resource       int
	asked, running cluster.Amount
	pledged        bool // it is exceeded only with what is kept for waiting requests
}

type boundKind uint8

const (
	byQuota boundKind = iota
	byLimit
	byRequests
	byTurn
)

// Check returns a bound that r would exceed if it started, a lasting one if there is any.
// A request that is pledged itself need not leave room for other pledges.
func (b *Book) Check(r *cluster.Request, isPledged bool) (found Breach) {
	a := b.customers[textOf(r.Customer)]
	if a == nil && r.Customer != nil && b.site.Others != nil {
		a = b.Open(r)
	}
	needsLoan := false
	for ; a != nil; a = a.parent {
		if a.quota == nil {
			continue
		}
		if breach := a.check(r, tally{}, a.parent.lendsInAll); breach.Of != nil {
			breach.Lasting = true
			return breach
		}
		needsLoan = needsLoan || a.exceedsQuota(r, nil)
		if found.Of == nil {
			found = a.check(r, a.running, a.parent.loanable)
		}
		if found.Of == nil && !isPledged && (a.pledged.requests > 0 || a.parent.pledgesBelow()) {
			found = a.check(r, a.runningAndPledged(), a.parent.onceKept)
			found.pledged = true
		}
	}
	found.NeedsLoan = needsLoan
	return found
}

// CheckGrowth returns a bound that would be exceeded if a request that runs became r.
func (b *Book) CheckGrowth(before, r *cluster.Request) Breach {
	growth := *r
	growth.Demand = make(cluster.Vector, len(r.Demand))
	for j, amount := range r.Demand {
		growth.Demand[j] = max(amount-before.Demand[j], 0)
	}
	for a := b.Open(r); a != nil; a = a.parent {
		if a.quota == nil {
			continue
		}
		inUse := a.runningAndPledged()
		inUse.requests = 0 // it adds none
		if breach := a.check(&growth, inUse, a.parent.onceKept); breach.Of != nil {
			return breach
		}
	}
	return Breach{}
}

// KeptForAnother is the breach of a request that must let another have the next turn at a customer's bounds.
func KeptForAnother(of *Account) Breach { return Breach{Of: of, kind: byTurn} }

// pledgesBelow reports whether pledges change what a's children can lend each other.
func (a *Account) pledgesBelow() bool { return !a.onceKept.Covers(a.loanable) }

func (a *Account) runningAndPledged() tally {
	sum := tally{a.running.requests + a.pledged.requests, make(cluster.Vector, len(a.quota))}
	for j := range sum.amounts {
		sum.amounts[j] = a.running.amounts[j] + a.pledged.amounts[j]
	}
	return sum
}

// check tests r against a's own bounds, given what counts as in use, and what is then loanable among its siblings.
func (a *Account) check(r *cluster.Request, inUse tally, loanable cluster.Vector) Breach {
	if a.maxRunning > 0 && inUse.requests+r.SetCount() > a.maxRunning {
		return Breach{Of: a, kind: byRequests}
	}
	for j := range a.quota {
		asked, used := total(r, j), amountOf(inUse.amounts, j)
		breach := Breach{Of: a, resource: j, asked: asked, running: a.running.amounts[j]}
		switch after := used + asked; {
		case asked == 0:
		case a.limit[j] != unbounded && after > a.limit[j]:
			breach.kind = byLimit
			return breach
		case a.balance(j, after) < 0 && loanable[j]-a.balance(j, used)+a.balance(j, after) < 0:
			return breach
		}
	}
	return Breach{}
}

func amountOf(v cluster.Vector, j int) cluster.Amount {
	if v == nil {
		return 0
	}
	return v[j]
}

func (a *Account) exceedsQuota(r *cluster.Request, used cluster.Vector) bool {
	for j := range a.quota {
		if asked := total(r, j); asked > 0 && a.balance(j, amountOf(used, j)+asked) < 0 {
			return true
		}
	}
	return false
}

// WouldBorrow reports whether r, if it started, would take its customer or one above it beyond a quota.
func (a *Account) WouldBorrow(r *cluster.Request) bool {
	for at := a; at != nil; at = at.parent {
		if at.exceedsQuota(r, at.running.amounts) {
			return true
		}
	}
	return false
}

// Parent returns the account above a, or nil.
func (a *Account) Parent() *Account { return a.parent }

// String names a customer in a reason.
func (a *Account) String() string { return "customer " + spelling.Quote(a.name) }

// Explain puts a breach into words.
func (b *Book) Explain(breach Breach) string {
	a, j := breach.Of, breach.resource
	var why string
	switch breach.kind {
	case byRequests:
		why = fmt.Sprintf("%s may run %s at once, and runs %d", a, spelling.Counted(a.maxRunning, "request"), a.running.requests)
	case byTurn:
		why = fmt.Sprintf("what %s may still run is kept for another of its requests, which waits", a)
	case byLimit:
		why = fmt.Sprintf("%s has a limit of %s %s, runs %s and asks for %s more", a, a.limit[j], b.resources[j], breach.running, breach.asked)
	case byQuota:
		why = fmt.Sprintf("%s has a quota of %s %s, runs %s and asks for %s more", a, a.quota[j], b.resources[j], breach.running, breach.asked)
		if a.parent.lendsInAll[j] > a.balance(j, 0) {
			why += "; there is not enough unused quota to borrow"
		}
	}
	if breach.pledged {
		why += "; the rest is kept for a request that waits"
	}
	return why
}
