package cluster

// Site is the rules that a cluster's operator sets for its use. Every policy and order works within them.
// It is plain data, and is never changed once made.
type Site struct {
	// Customers is a tree, in which each comes after its parent.
	Customers []Customer
	// Others holds for each customer that is not listed. Without it they have a share of 1 and no bounds.
	Others *Customer
	// Shared is true where usher's own orders must heed the shares of customers, and SharedByUser where also those
	// of the users in each.
	Shared, SharedByUser bool
	// HalfLife is the time in which past usage loses half its weight. It is DefaultHalfLife if 0.
	HalfLife Millis
	// Billing is the usage that a unit of each resource adds in a second. BillsLargest counts the largest of those
	// products, and not their sum. Without Billing, usage is a request's largest share of the cluster, times seconds.
	Billing      map[string]float64
	BillsLargest bool
	// Usage is what had been used before the scheduler's first request.
	Usage []Usage

	// ReservationDepth is how many waiting requests of each partition have room reserved. It is 1 if 0.
	ReservationDepth int
	Maintenance      []Maintenance
}

// Limits and defaults of a Site.
const (
	DefaultHalfLife     = 7 * Day
	DefaultDrain        = Day
	MaxReservationDepth = 32
	MaxCustomerDepth    = 16
)

// Amounts gives an amount for some resources, by name.
type Amounts map[string]Amount

// Customer is a node of the tree of customers. Its bounds count what it runs and what all below it run.
type Customer struct {
	Name   string
	Parent string // empty at the top
	// Share is its weight among its siblings. With a share of 0 it goes after all that have one.
	Share float64
	// Users gives the shares of its own users, who are the siblings of its children. One that is not listed has 1.
	Users map[string]float64

	// Quota is what it may always run at once. Of the part that it does not use, it Lends up to so much to
	// its siblings, which may then exceed their own quotas.
	Quota, Lends Amounts
	// Limit is the most that it may run at once, with all that it borrows. MaxRunning, unless 0, bounds its requests.
	Limit      Amounts
	MaxRunning int
}

// Usage is the decayed usage of one user of a customer, in the units of Site.Billing.
type Usage struct {
	Customer, User string
	Amount         float64
}

// Maintenance is a time in which some nodes must be empty. Nothing starts on them that would still run at From.
type Maintenance struct {
	Name     string
	From, To Millis
	// Nodes and Pools are names. With neither, it covers the whole cluster.
	Nodes, Pools []string
	// Drain is how long before From the nodes close to requests that declare no lifetime.
	Drain Millis
}
