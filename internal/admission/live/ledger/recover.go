package ledger

import (
	"cmp"
	"context"
	"slices"
)

// Snapshot reads what a leader starts from. Its time follows the held requests, not the history.
func (l *Leader) Snapshot(ctx context.Context) (*Snapshot, error) {
	// Only the leader writes, so separate queries agree, provided that it still leads after them.
	s := new(Snapshot)
	err := l.use(func(session session) error {
		head, _, err := readHead(ctx, session)
		if err != nil {
			return err
		}
		s.Head = head.Head
		if err := s.read(ctx, session); err != nil {
			return err
		}
		if err := session.confirm(ctx, l.epoch); err != nil {
			return err
		}
		l.live = liveRowsOf(s)
		if err := head.checkLive(len(l.live.positions)); err != nil {
			return err
		}
		return session.allowRecovery(ctx, len(s.Held))
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(s.Held, func(a, b *Request) int { return cmp.Compare(a.Position, b.Position) })
	slices.SortFunc(s.Nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.Added, b.Added), cmp.Compare(a.Name, b.Name)) })
	slices.SortFunc(s.Events, func(a, b Event) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID, b.ID)) })
	slices.SortFunc(s.Accounts, func(a, b Account) int { return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Key, b.Key)) })
	return s, nil
}

// AllowWork lets the leader be silent until its next commit for as long as work on that many requests takes.
// On PostgreSQL it would otherwise lose the lead after a few seconds.
func (l *Leader) AllowWork(ctx context.Context, requests int) error {
	return l.use(func(session session) error { return session.allowRecovery(ctx, requests) })
}

func (s *Snapshot) read(ctx context.Context, q querier) error {
	if err := q.query(ctx, sqlWith("SELECT coalesce(max(version), 0) FROM usher_policies"), into(&s.LastVersion)); err != nil {
		return err
	}
	if err := s.readHeld(ctx, q); err != nil {
		return err
	}
	if err := q.query(ctx, sqlWith(nodes.selectAll), nodes.collect(&s.Nodes)); err != nil {
		return err
	}
	if err := q.query(ctx, sqlWith(events.selectAll), events.collect(&s.Events)); err != nil {
		return err
	}
	if err := q.query(ctx, sqlWith(accounts.selectAll), accounts.collect(&s.Accounts)); err != nil {
		return err
	}
	latest, err := readSwitches(ctx, q, 1)
	if err != nil || len(latest) == 0 {
		return err
	}
	s.Switch = &latest[0]
	s.Policy, err = readPolicy(ctx, q, s.Switch.Version)
	return err
}

// SQLite cannot seek to a pair that ends in the row's key, so going on from a row takes two queries.
var (
	heldLater     = requests.selectAll + " WHERE held_until > ? AND held_until > 0 ORDER BY held_until, position LIMIT ?"
	heldAtOneTime = requests.selectAll + " WHERE held_until = ? AND held_until > 0 AND position > ? ORDER BY position LIMIT ?"
)

func (s *Snapshot) readHeld(ctx context.Context, q querier) error {
	page := sqlWith(heldLater, int64(s.Head.At), pageRows)
	for {
		had := len(s.Held)
		if err := q.query(ctx, page, requests.collect(&s.Held)); err != nil {
			return err
		}
		switch {
		case len(s.Held)-had == pageRows:
			last := s.Held[len(s.Held)-1]
			page = sqlWith(heldAtOneTime, int64(last.HeldUntil), last.Position, pageRows)
		case page.sql == heldAtOneTime:
			page = sqlWith(heldLater, int64(s.Held[len(s.Held)-1].HeldUntil), pageRows)
		default:
			return nil
		}
	}
}
