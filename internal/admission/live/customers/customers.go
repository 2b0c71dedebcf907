// Package customers sums up what each customer runs and waits for, beside what it is entitled to.
package customers

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
)

// A Census is told of every live request, and then lists the customers. Its zero value is ready for use.
type Census struct{ byName map[string]*tally }

type tally struct {
	running, waiting int
	used             cluster.Vector
	waitingSince     cluster.Millis
}

func (c *Census) of(name string) *tally {
	t := c.byName[name]
	if t == nil {
		if c.byName == nil {
			c.byName = map[string]*tally{}
		}
		t = &tally{}
		c.byName[name] = t
	}
	return t
}

func (t *tally) use(amounts cluster.Vector, copies int) {
	if len(t.used) < len(amounts) {
		t.used = append(t.used, make(cluster.Vector, len(amounts)-len(t.used))...)
	}
	for j, amount := range amounts {
		t.used[j] += amount * cluster.Amount(copies)
	}
}

func (t *tally) wait(count int, since cluster.Millis) {
	if count > 0 && (t.waiting == 0 || since < t.waitingSince) {
		t.waitingSince = since
	}
	t.waiting += count
}

// Include lists a customer even if nothing of its runs or waits.
func (c *Census) Include(name string) { c.of(name) }

// CountRunning takes in a request that runs.
func (c *Census) CountRunning(e *requests.Entry) {
	t := c.of(e.KnownCustomer())
	t.running++
	t.use(e.Asked.Demand, e.Count)
}

// CountWaiting takes in a request that waits.
func (c *Census) CountWaiting(w requests.Waiter) { c.of(w.Customer).wait(1, w.Since) }

// List ends the census. It returns the customers, those that use most first. The site may be nil.
func (c *Census) List(site *cluster.Site, resources []string, capacity cluster.Vector) []view.Customer {
	site = cmp.Or(site, &cluster.Site{})
	delete(c.byName, "") // requests that name no customer
	listed := map[string]*cluster.Customer{}
	for i := range slices.Backward(site.Customers) { // each comes after its parent
		rules := &site.Customers[i]
		listed[rules.Name] = rules
		own := c.of(rules.Name)
		if rules.Parent != "" {
			parent := c.of(rules.Parent)
			parent.running += own.running
			parent.use(own.used, 1)
			parent.wait(own.waiting, own.waitingSince)
		}
	}
	others := cmp.Or(site.Others, &cluster.Customer{Share: 1})
	entitled, entitledIfUnlisted := entitlements(site.Customers, others.Share, len(c.byName)-len(listed))

	all := make([]view.Customer, 0, len(c.byName))
	for name, t := range c.byName {
		rules, share := listed[name], entitled[name]
		if rules == nil {
			rules, share = others, entitledIfUnlisted
		}
		customer := t.view(name, rules, resources, capacity)
		if site.Shared {
			customer.EntitledShare = &share
		}
		all = append(all, customer)
	}
	slices.SortFunc(all, func(a, b view.Customer) int {
		return cmp.Or(cmp.Compare(b.UsedShare, a.UsedShare), cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func (t *tally) view(name string, rules *cluster.Customer, resources []string, capacity cluster.Vector) view.Customer {
	c := view.Customer{
		Name: name, Parent: rules.Parent, Quota: ledger.Amounts(rules.Quota), Limit: ledger.Amounts(rules.Limit),
		MaxRunning: rules.MaxRunning, Running: t.running, Used: ledger.Amounts{},
		Waiting: t.waiting, WaitingSince: view.Time(t.waitingSince),
	}
	for j, amount := range t.used {
		c.Used[resources[j]] = amount
		if capacity[j] > 0 {
			c.UsedShare = max(c.UsedShare, amount.Float()/capacity[j].Float())
		}
	}
	return c
}

// entitlements divides the cluster among siblings by their weights, from the top of the tree down.
// The customers that the tree does not list stand at its top.
func entitlements(tree []cluster.Customer, unlistedWeight float64, unlisted int) (listed map[string]float64, ifUnlisted float64) {
	weights := map[string]float64{"": unlistedWeight * float64(unlisted)} // by parent
	for _, c := range tree {
		weights[c.Parent] += c.Share
	}
	listed = map[string]float64{"": 1}
	part := func(parent string, weight float64) float64 {
		if weight == 0 {
			return 0
		}
		return listed[parent] * weight / weights[parent]
	}
	for _, c := range tree {
		listed[c.Name] = part(c.Parent, c.Share)
	}
	return listed, part("", unlistedWeight)
}

// OfSlurm returns Slurm's tree of accounts as a site, and the part of all usage that falls to each account
// and those below it.
func OfSlurm(accounts []view.SlurmAccount) (site *cluster.Site, usageShares map[string]float64) {
	site, usageShares = &cluster.Site{Shared: len(accounts) > 0}, map[string]float64{}
	total := 0.0
	for _, a := range accounts {
		site.Customers = append(site.Customers, cluster.Customer{Name: a.Name, Parent: a.Parent, Share: a.Shares})
		total += a.Usage
	}
	for i := len(accounts) - 1; i >= 0 && total > 0; i-- {
		a := accounts[i]
		usageShares[a.Name] += a.Usage / total
		usageShares[a.Parent] += usageShares[a.Name]
	}
	return site, usageShares
}
