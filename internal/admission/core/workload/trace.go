package workload

import "github.com/usher/usher/internal/admission/core/cluster"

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
}

// Row is one request of a trace. A policy is handed its Request alone.
type Row struct {
	ID       string
	Arrival  cluster.Millis
	Lifetime cluster.Millis
	Request  cluster.Request
	// RecordedWait is how long it waited in the history itself, where the trace RecordsWaits; below 0 if unknown.
	RecordedWait cluster.Millis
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
