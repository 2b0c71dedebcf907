package ledger

import "context"

// CustomerEvictions is one customer's part of some evictions.
type CustomerEvictions struct {
	// Count is how many of them were its own, and Among how many there were of anyone's.
	Count, Among int64
	// Latest has a few of its own, latest first.
	Latest []*Request
}

// EvictedOf looks at the evictions that are still kept, up to the one numbered last and at most 20,000 back.
func (s *Store) EvictedOf(ctx context.Context, customer string, anyCase bool, last int64, listed int) (e CustomerEvictions, err error) {
	const recent = " WHERE eviction_number > 0 AND eviction_number > ? AND eviction_number <= ?"
	after, name, isOwn := last-windowPositions, escape(customer), isNamed("customer", anyCase)
	count := sqlWith("SELECT count(CASE WHEN "+isOwn+" THEN 1 END), count(*) FROM usher_requests"+recent, name, after, last)
	if err := s.query(ctx, count, into(&e.Count, &e.Among)); err != nil || e.Count == 0 {
		return e, err
	}
	latest := sqlWith(requests.selectAll+recent+" AND "+isOwn+" ORDER BY eviction_number DESC LIMIT ?", after, last, name, listed)
	err = s.query(ctx, latest, requests.collect(&e.Latest))
	return e, err
}
