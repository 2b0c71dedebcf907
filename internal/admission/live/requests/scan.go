package requests

import (
	"slices"
	"sort"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
)

// scanStep is how many entries one step of a scan looks at, which takes about a millisecond.
// The book may change between steps.
const scanStep = 4096

// Waiter is as much of a waiting request as it takes to select and count it.
type Waiter struct {
	ID, Type, Customer, User, JobName string
	Since                             cluster.Millis
}

// KnownCustomer is the customer in the letter case by which it is known now. The row keeps the one that it was stored with.
func (e *Entry) KnownCustomer() string { return catalog.TextOf(e.Asked.Customer) }

// noteWaiting lists a request that has begun to wait. They must come in order of arrival.
func (b *Book) noteWaiting(e *Entry) { b.waited = append(b.waited, e) }

// trimWaited drops those that no longer wait, once they are the greater part.
func (b *Book) trimWaited() {
	const slack = 64
	if len(b.waited) > 2*len(b.undecided)+slack {
		b.waited = slices.DeleteFunc(b.waited, func(e *Entry) bool { return e.Status != ledger.Waiting })
	}
}

// ScanWaiting visits some of the waiting requests, oldest first. A scan starts from 0, and goes on from next until that is 0.
func (b *Book) ScanWaiting(from int64, visit func(Waiter)) (next int64) {
	rest := b.waited[sort.Search(len(b.waited), func(i int) bool { return b.waited[i].Position >= from }):]
	if len(rest) > scanStep {
		rest, next = rest[:scanStep], rest[scanStep].Position
	}
	for _, e := range rest {
		if e.Status == ledger.Waiting {
			visit(Waiter{e.ID, e.Type, e.KnownCustomer(), e.User, e.JobName, e.Arrival - e.Waited})
		}
	}
	return next
}

// ScanRunning is ScanWaiting for the requests that run, in no order.
func (b *Book) ScanRunning(from int64, visit func(*Entry)) (next int64) {
	rest := b.byAllocation[from:]
	if len(rest) > scanStep {
		rest, next = rest[:scanStep], from+scanStep
	}
	for _, e := range rest {
		if e != nil {
			visit(e)
		}
	}
	return next
}
