package service

import (
	"github.com/usher/usher/internal/admission/live/ledger"
)

// An Offer is an order from a Mirror, none of whose copies has been let through yet.
// A repeat decides nothing; one that has changed takes the place of the one before.
type Offer struct {
	ID string
	Order
	// Riders are orders of other shapes, with no riders of their own, that start with it or not at all.
	Riders []Offer
}

// An Answer is how an offer stands, or why it can never be decided.
type Answer struct {
	Request
	Err error
}

// A bid is an offer made ready for the loop.
type bid struct {
	id    string
	entry *entry
	err   error
}

func (c *catalog) bids(offers []Offer) []bid {
	bids := make([]bid, len(offers))
	for i := range offers {
		e, err := c.offered(&offers[i])
		bids[i] = bid{offers[i].ID, e, err}
	}
	return bids
}

func (c *catalog) offered(o *Offer) (*entry, error) {
	e, err := c.entry(o.ID, &o.Order)
	if err != nil {
		return nil, err
	}
	e.Digest = o.digest()
	for i := range o.Riders {
		other, err := c.offered(&o.Riders[i])
		if err != nil {
			return nil, err
		}
		e.riders = append(e.riders, rider{entry: other})
	}
	return e, nil
}

func (t *term) answerAll(bids []bid) map[string]Answer {
	answers := make(map[string]Answer, len(bids))
	for _, b := range bids {
		if b.err != nil {
			answers[b.id] = Answer{Err: b.err}
			continue
		}
		riders := b.entry.riders
		answers[b.id] = Answer{Request: t.answer(b.entry)}
		for _, r := range riders {
			if e := t.live[r.ID]; e != nil {
				answers[r.ID] = Answer{Request: view(&e.Request)}
			}
		}
	}
	return answers
}

func (t *term) answer(offered *entry) Request {
	if row := t.find(offered.ID); row != nil && row.Digest == offered.Digest && row.Status != ledger.Released {
		if row.Status == ledger.Waiting {
			row.Reason = t.whyWaiting(t.live[offered.ID])
		}
		return view(row)
	}
	for _, r := range append([]rider{{entry: offered}}, offered.riders...) {
		t.dropStranger(r.ID)
		if before := t.live[r.ID]; before != nil {
			t.release(before)
		}
	}
	t.arrive(offered)
	return view(&offered.Request)
}
