package ledger

import (
	"context"
	"database/sql"
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	pageRows = 2000 // the most that one query returns
	// windowPositions is the most that one query of the history looks at, however few of them match.
	windowPositions = 20_000
)

// isLive picks the live rows through usher_requests_held, whose own condition it has to repeat.
const isLive = "held_until > 0 AND held_until = ?"

func orUnlimited(limit int) int {
	if limit <= 0 {
		return math.MaxInt
	}
	return limit
}

// Requests returns the requests that f selects. It reads a page at a time,
// so each row is as it stood at some moment during the call.
func (s *Store) Requests(ctx context.Context, f Filter) ([]*Request, error) {
	// Both bounds are left out, and far enough from overflow.
	const far = math.MaxInt64 - 2*windowPositions
	left := span{after: -far, before: far}
	if f.After != nil {
		left.after = min(max(*f.After, -far), far)
	}
	if f.Before != nil {
		left.before = min(max(*f.Before, -far), far)
	}
	var found []*Request
	for limit := orUnlimited(f.Limit); len(found) < limit && left.after+1 < left.before; {
		window, err := s.nextWindow(ctx, f, left)
		if err != nil {
			return nil, err
		}
		had, want := len(found), min(limit-len(found), pageRows)
		if err := s.query(ctx, f.page(window, want), requests.collect(&found)); err != nil {
			return nil, err
		}
		switch full := len(found)-had == want; {
		case full && f.NewestFirst:
			left.before = found[len(found)-1].Position
		case full:
			left.after = found[len(found)-1].Position
		case f.NewestFirst:
			left.before = window.after + 1
		default:
			left.after = window.before - 1
		}
	}
	return found, nil
}

// span is the positions between two others.
type span struct{ after, before int64 }

// nextWindow returns the part of left to read next.
func (s *Store) nextWindow(ctx context.Context, f Filter, left span) (span, error) {
	if f.OnlyLive() {
		return left, nil
	}
	var first sql.NullInt64
	err := s.query(ctx, sqlWith("SELECT position FROM usher_requests WHERE position > ? AND position < ?"+f.order()+" LIMIT 1",
		left.after, left.before), into(&first))
	switch {
	case !first.Valid:
	case f.NewestFirst:
		left.after = max(left.after, first.Int64-windowPositions)
	default:
		left.before = min(left.before, first.Int64+windowPositions)
	}
	return left, err
}

// OnlyLive reports whether f selects nothing that has ended. An index finds those rows.
func (f Filter) OnlyLive() bool { return f.Status == Waiting || f.Status == Admitted }

func (f Filter) order() string {
	if f.NewestFirst {
		return " ORDER BY position DESC"
	}
	return " ORDER BY position"
}

// isNamed is the condition that a column has the name in the next argument.
func isNamed(column string, anyCase bool) string {
	if anyCase {
		return "lower(" + column + ") = lower(?)"
	}
	return column + " = ?"
}

func (f Filter) page(window span, limit int) statement {
	s := sqlWith(requests.selectAll+" WHERE position > ? AND position < ? AND status <> 'tombstone'", window.after, window.before)
	and := func(wanted bool, condition string, args ...any) {
		if wanted {
			s.sql, s.args = s.sql+" AND "+condition, append(s.args, args...)
		}
	}
	and(f.OnlyLive(), isLive, int64(cluster.Forever))
	and(f.Status != "", "status = ?", escape(string(f.Status)))
	and(f.Type != "", isNamed("type", f.AnyCaseType), escape(f.Type))
	and(f.Customer != "", isNamed("customer", f.AnyCaseCustomer), escape(f.Customer))
	// "Contains", in words that both databases know.
	and(f.Node != "", "replace(seats, ?, '') <> seats", string(appendSeatStart(nil, f.Node)))
	and(f.Text != "", "(replace(id, ?, '') <> id OR replace(job_name, ?, '') <> job_name OR replace(user_name, ?, '') <> user_name)",
		f.Text, f.Text, f.Text)
	and(f.Since != 0, "arrived >= ?", int64(f.Since))
	and(f.Until != 0, "arrived < ?", int64(f.Until))
	s.sql, s.args = s.sql+f.order()+" LIMIT ?", append(s.args, limit)
	return s
}

// Evictions returns the evicted requests with a number above after, by number: at most limit, or a page of them.
func (s *Store) Evictions(ctx context.Context, after int64, limit int) ([]*Request, error) {
	var found []*Request
	page := sqlWith(requests.selectAll+" WHERE eviction_number > 0 AND eviction_number > ? ORDER BY eviction_number LIMIT ?",
		after, min(limit, pageRows))
	err := s.query(ctx, page, requests.collect(&found))
	return found, err
}
