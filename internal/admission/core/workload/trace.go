package workload

import (
	"slices"
	"sort"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Trace is a history of requests.
type Trace struct {
	// Resources names the entries of each Demand.
	Resources []string
	// Rows are in replay order: by arrival, and ties in the file's order.
	Rows []Row
	// Resizes are the changes of size while running, by the id of the row. Each list is in order of time.
	Resizes map[string][]Resize
	// Types starts with the cluster file's types, in their order.
	Types     cluster.Names
	Customers cluster.Names
	// Dated is true when arrivals count from the Unix epoch, and so can be shown as dates.
	Dated bool
	// Priced is false when no row and no type gave a price, so that revenue means use.
	Priced bool
	// RecordsWaits is true for the history of a queue, whose rows have a RecordedWait.
	RecordsWaits bool
	// RecordsNodes is true where the history says where its requests ran, so that some row has a RecordedNode.
	RecordsNodes bool
	// LeadIn and LeadOut are the time that the history covers before its first arrival and after its last.
	LeadIn, LeadOut cluster.Millis
}

// Period returns the time that the history covers. The trace must have a row.
func (t *Trace) Period() (from, to cluster.Millis) {
	return t.Rows[0].Arrival - t.LeadIn, t.Rows[len(t.Rows)-1].Arrival + t.LeadOut
}

// Arrivals returns the rows after those that were already running.
func (t *Trace) Arrivals() []Row {
	return t.Rows[sort.Search(len(t.Rows), func(i int) bool { return !t.Rows[i].AlreadyRunning }):]
}

// Row is one request of a trace. A policy is handed its Request alone.
type Row struct {
	ID       string
	Arrival  cluster.Millis
	Lifetime cluster.Millis
	Request  cluster.Request
	// RecordedWait is how long it waited in the history itself, where the trace RecordsWaits; below 0 if unknown.
	RecordedWait cluster.Millis
	// RecordedNode is where it ran in the history itself, or "": one name for each copy, with spaces between, or one for all.
	RecordedNode string
	// RecordedEviction is how long it had run when it was evicted in the history itself, or 0.
	RecordedEviction cluster.Millis
	// AlreadyRunning marks a request that started before the history. Such rows come first, with the
	// history's start as their Arrival and what was left as their Lifetime. No policy decides them.
	AlreadyRunning bool
}

// RecordedNodes returns the name of each copy's node in the history itself, or nil if that is not known for all.
func (r *Row) RecordedNodes() []string {
	nodes := strings.Fields(r.RecordedNode)
	switch len(nodes) {
	case r.Request.Count:
		return nodes
	case 1:
		return slices.Repeat(nodes, r.Request.Count)
	default:
		return nil
	}
}

// Resize asks for another size for a request of one set, on the nodes where it runs.
type Resize struct {
	After        cluster.Millis // its start
	Demand       cluster.Vector // of each copy
	PricePerHour float64        // of each copy
}

// DeclareLifetimes lets policies see every lifetime at arrival.
func (t *Trace) DeclareLifetimes() {
	for i := range t.Rows {
		t.Rows[i].Request.DeclaredLifetime = t.Rows[i].Lifetime
	}
}
