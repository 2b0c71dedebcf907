// Package share keeps a site's tree of customers: what each runs and has used, what its quota still allows,
// and how it stands against its share.
package share

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
)

// mostAccounts is the number of accounts from which those of unlisted customers and users are forgotten while idle.
const mostAccounts = 100_000

// Book is the accounts of one cluster. It is not safe for concurrent use.
type Book struct {
	site      *cluster.Site
	fleet     *place.Fleet
	resources []string
	billing   []float64 // by resource; nil where usage is a share of the cluster
	// decayPerSec is ln 2 over the half-life.
	decayPerSec float64
	hasBounds   bool
	byUser      bool // or else each customer has one leaf, for all its users

	root      *Account
	customers map[string]*Account
	users     map[userKey]*Account
	pruneAt   int
	begun     bool     // the site's usage has been taken in
	charges   []charge // by allocation
	changed   []*Account

	surveys int
	bands   []*Account // scratch
}

type userKey struct{ customer, user string }

// Account is a node of the tree: a customer, or as a leaf one user of a customer. Requests are charged to leaves.
type Account struct {
	name     string
	isUser   bool
	listed   bool
	parent   *Account
	children []*Account
	share    float64

	meter
	bounds
	changed bool // since Changes
	// Waiting is for the queue to count its groups in, which keeps the account from being forgotten.
	Waiting int
	// Backlog is for the queue to sum the work of its waiting requests in.
	Backlog cluster.Millis

	surveyed  int        // the latest survey that took it in
	contested []*Account // its children in that survey
	load      float64    // usage over share, as last worked out
	standing  int
	overdrawn bool
	factor    float64
}

// A charge is what one allocation adds to an account and to all above it.
type charge struct {
	account *Account
	request *cluster.Request
	perSec  float64
}

// New returns the book of a site, which may be nil, with what runs on the fleet charged from now on.
// It tells a customer's users apart if byUser is set, or the site says so.
func New(now cluster.Millis, site *cluster.Site, fleet *place.Fleet, byUser bool) *Book {
	site = cmp.Or(site, &cluster.Site{})
	b := &Book{
		site: site, fleet: fleet, resources: fleet.Spec().Resources, root: &Account{listed: true}, pruneAt: mostAccounts,
		customers: map[string]*Account{}, users: map[userKey]*Account{}, byUser: byUser || site.SharedByUser,
		decayPerSec: math.Ln2 / seconds(cmp.Or(site.HalfLife, cluster.DefaultHalfLife)),
	}
	for j := 0; j < len(b.resources) && site.Billing != nil; j++ {
		b.billing = append(b.billing, site.Billing[b.resources[j]])
	}
	b.hasBounds = site.Others != nil && isBounded(site.Others)
	for i := range site.Customers {
		c := &site.Customers[i]
		a := b.addCustomer(c.Name, cmp.Or(b.customers[c.Parent], b.root), c)
		a.listed, b.hasBounds = true, b.hasBounds || isBounded(c)
		for _, name := range slices.Sorted(maps.Keys(c.Users)) {
			user := b.user(c.Name, name)
			user.share, user.listed = c.Users[name], true
		}
	}
	for id, a := range fleet.Allocations() {
		b.Charge(now, id, a.Request)
	}
	return b
}

func (b *Book) addCustomer(name string, parent *Account, rules *cluster.Customer) *Account {
	a := &Account{name: name, parent: parent, share: 1}
	if rules != nil {
		a.share = rules.Share
		b.setBounds(a, rules)
	}
	parent.children, b.customers[name] = append(parent.children, a), a
	return a
}

func (b *Book) user(customer, name string) *Account {
	if a := b.users[userKey{customer, name}]; a != nil {
		return a
	}
	parent := b.customers[customer]
	if parent == nil && customer == "" {
		parent = b.addCustomer(customer, b.root, nil) // requests that name nobody have no bounds
	} else if parent == nil {
		parent = b.addCustomer(customer, b.root, b.site.Others)
	}
	a := &Account{name: name, isUser: true, parent: parent, share: 1}
	parent.children, b.users[userKey{customer, name}] = append(parent.children, a), a
	return a
}

func textOf(name *cluster.Name) string {
	if name == nil {
		return ""
	}
	return name.Text
}

// Open returns the account that r is charged to, which is added if it is new.
func (b *Book) Open(r *cluster.Request) *Account {
	if len(b.users) >= b.pruneAt {
		b.prune(b.root)
		b.pruneAt = max(mostAccounts, 2*len(b.users))
	}
	if !b.byUser {
		return b.user(textOf(r.Customer), "")
	}
	return b.user(textOf(r.Customer), textOf(r.User))
}

// prune forgets the unlisted accounts below a for which nothing runs or waits.
func (b *Book) prune(a *Account) {
	a.children = slices.DeleteFunc(a.children, func(child *Account) bool {
		b.prune(child)
		if child.listed || child.running.requests > 0 || child.Waiting > 0 || len(child.children) > 0 {
			return false
		}
		if child.isUser {
			delete(b.users, userKey{a.name, child.name})
		} else {
			delete(b.customers, child.name)
		}
		return true
	})
}

// Charge notes that an allocation runs as r from now on, in place of whatever it was.
func (b *Book) Charge(now cluster.Millis, id place.AllocationID, r *cluster.Request) {
	b.begin(now)
	b.Discharge(now, id)
	for int(id) >= len(b.charges) {
		b.charges = append(b.charges, charge{})
	}
	b.charges[id] = charge{b.Open(r), r, b.usagePerSec(r)}
	b.apply(now, b.charges[id], 1)
}

// Discharge notes that an allocation has ended.
func (b *Book) Discharge(now cluster.Millis, id place.AllocationID) {
	if int(id) < len(b.charges) && b.charges[id].account != nil {
		b.apply(now, b.charges[id], -1)
		b.charges[id] = charge{}
	}
}

func (b *Book) apply(now cluster.Millis, c charge, sign int) {
	b.noteChanged(c.account)
	for a := c.account; a != b.root; a = a.parent {
		a.advance(now, b.decayPerSec)
		a.perSec += float64(sign) * c.perSec
		a.count(&a.running, c.request, sign)
		if a.running.requests == 0 {
			a.perSec = 0 // rounding must leave nothing behind
		}
	}
}
