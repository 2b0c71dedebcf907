package ledger

import (
	"database/sql"
	"strings"
)

// A table says how one kind of record is stored. Its values and fields are in the order of its columns.
type table[T any] struct {
	*layout
	values func(args []any, record *T) []any // appends them
	fields func(record *T) []any             // to scan into
}

// layout is a table's SQL. Parameters are written "?" for both databases.
type layout struct {
	name      string
	width     int // in columns
	selectAll string
	inserts   []insert // largest first
}

type insert struct {
	rows int
	sql  string
}

func newLayout(name, columns, onConflict string) *layout {
	l := &layout{name: name, width: strings.Count(columns, ",") + 1, selectAll: "SELECT " + columns + " FROM " + name}
	// A few fixed sizes, so that each is prepared once.
	for _, rows := range []int{16, 4, 1} {
		l.inserts = append(l.inserts, insert{rows,
			"INSERT INTO " + name + " (" + columns + ") VALUES " + repeated("("+repeated("?", l.width)+")", rows) + " " + onConflict})
	}
	return l
}

// newReplacingLayout returns a table whose inserts replace the row with the same key.
func newReplacingLayout(name, columns, key string) *layout {
	return newLayout(name, columns,
		"ON CONFLICT ("+key+") DO UPDATE SET ("+columns+") = (excluded."+strings.ReplaceAll(columns, ", ", ", excluded.")+")")
}

func repeated(item string, times int) string { return item + strings.Repeat(", "+item, times-1) }

// insertValues appends the statements that insert the rows whose values are given one after another.
func (l *layout) insertValues(statements []statement, values []any) []statement {
	for _, size := range l.inserts {
		for n := size.rows * l.width; len(values) >= n; values = values[n:] {
			statements = append(statements, statement{sql: size.sql, args: values[:n]})
		}
	}
	return statements
}

func (t table[T]) insert(statements []statement, records []T) []statement {
	values := make([]any, 0, len(records)*t.width)
	for i := range records {
		values = t.values(values, &records[i])
	}
	return t.insertValues(statements, values)
}

// collect returns a reader of rows that appends each to records.
func (t table[T]) collect(records *[]T) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var record T
		err := rows.Scan(t.fields(&record)...)
		*records = append(*records, record)
		return err
	}
}

const (
	fixedColumns = "position, id_hash, id, digest, customer, selector, spread, copies, declared_lifetime, patience, " +
		"expires_after, fastest, arrived, evictable, priority_tier, spread_group, user_name, job_name"
	changingColumns = "type, demand, price_per_hour, status, started, ended, changed, seats, verdict, reason, policy, " +
		"shadow, counterfactual, counterfactual_reason, held_until, reported, evicts, evicted_by, eviction_number, notice_until, " +
		"counterfactual_nodes, placement_only_nodes, as_of, displaced_from"
	changingWidth = 24
)

var updateRequest = "UPDATE usher_requests SET (" + changingColumns + ") = (" + repeated("?", changingWidth) + ") WHERE position = ?"

func changingValues(args []any, r *Request) []any {
	return append(args, escape(r.Type), amountsJSON(r.Demand), r.PricePerHour, string(r.Status), int64(r.Start), int64(r.End), r.Changed,
		seatsJSON(r.Seats), escape(string(r.Verdict)), escape(r.Reason), r.Policy,
		r.Shadow, escape(string(r.Counterfactual)), escape(r.CounterfactualReason), int64(r.HeldUntil),
		r.Reported, namesJSON(r.Evicts), escape(r.EvictedBy), r.EvictionNumber, int64(r.NoticeUntil),
		namesJSON(r.CounterfactualNodes), namesJSON(r.PlacementOnlyNodes), int64(r.AsOf), escape(r.DisplacedFrom))
}

var requests = table[*Request]{
	newLayout("usher_requests", fixedColumns+", "+changingColumns, ""),
	func(args []any, record **Request) []any {
		r := *record
		var hash any
		if r.Position >= 0 {
			hash = hashID(r.ID)
		}
		return changingValues(append(args, r.Position, hash, escape(r.ID), r.Digest, escape(r.Customer), escape(r.Selector),
			escape(r.Spread), int64(r.Count), int64(r.DeclaredLifetime), int64(r.Patience), int64(r.ExpiresAfter), r.Fastest, int64(r.Arrival),
			r.Evictable, int64(r.PriorityTier), escape(r.SpreadGroup), escape(r.User), escape(r.JobName)), r)
	},
	func(record **Request) []any {
		r := new(Request)
		*record = r
		return []any{&r.Position, new(any), (*text)(&r.ID), &r.Digest, (*text)(&r.Customer), (*text)(&r.Selector),
			(*text)(&r.Spread), &r.Count, (*int64)(&r.DeclaredLifetime), (*int64)(&r.Patience), (*int64)(&r.ExpiresAfter), &r.Fastest, (*int64)(&r.Arrival),
			&r.Evictable, &r.PriorityTier, (*text)(&r.SpreadGroup), (*text)(&r.User), (*text)(&r.JobName),
			(*text)(&r.Type), fromJSON(&r.Demand), &r.PricePerHour, (*string)(&r.Status), (*int64)(&r.Start), (*int64)(&r.End), &r.Changed,
			fromJSON(&r.Seats), (*text)(&r.Verdict), (*text)(&r.Reason), &r.Policy,
			&r.Shadow, (*text)(&r.Counterfactual), (*text)(&r.CounterfactualReason), (*int64)(&r.HeldUntil),
			&r.Reported, fromJSON(&r.Evicts), (*text)(&r.EvictedBy), &r.EvictionNumber, (*int64)(&r.NoticeUntil),
			fromJSON(&r.CounterfactualNodes), fromJSON(&r.PlacementOnlyNodes), (*int64)(&r.AsOf), (*text)(&r.DisplacedFrom)}
	},
}

var nodes = table[Node]{
	newReplacingLayout("usher_nodes", "name, state, added, shape", "name"),
	func(args []any, n *Node) []any {
		return append(args, escape(n.Name), string(n.State), n.Added, toJSON(n.Shape))
	},
	func(n *Node) []any { return []any{(*text)(&n.Name), &n.State, &n.Added, fromJSON(&n.Shape)} },
}

var policies = table[Policy]{
	newLayout("usher_policies", "version, position, at, origin, why, file", ""),
	func(args []any, p *Policy) []any {
		return append(args, p.Version, p.Position, int64(p.At), escape(p.Origin), escape(p.Why), escape(string(p.File)))
	},
	func(p *Policy) []any {
		return []any{&p.Version, &p.Position, &p.At, (*text)(&p.Origin), (*text)(&p.Why), (*textBytes)(&p.File)}
	},
}

var switches = table[Switch]{
	newLayout("usher_switches", "position, at, version, pinned, why", ""),
	func(args []any, s *Switch) []any {
		return append(args, s.Position, int64(s.At), s.Version, s.Pinned, escape(s.Why))
	},
	func(s *Switch) []any { return []any{&s.Position, &s.At, &s.Version, &s.Pinned, (*text)(&s.Why)} },
}

var events = table[Event]{
	newReplacingLayout("usher_events", "id, type, starts, ends, factor, note", "id"),
	func(args []any, e *Event) []any {
		return append(args, escape(e.ID), escape(e.Type), int64(e.From), int64(e.To), e.Factor, escape(e.Note))
	},
	func(e *Event) []any {
		return []any{(*text)(&e.ID), (*text)(&e.Type), &e.From, &e.To, &e.Factor, (*text)(&e.Note)}
	},
}

var accounts = table[Account]{
	newReplacingLayout("usher_accounts", "scope, name, state", "scope, name"),
	func(args []any, a *Account) []any {
		return append(args, string(a.Scope), escape(a.Key), escape(string(a.State)))
	},
	func(a *Account) []any { return []any{&a.Scope, (*text)(&a.Key), (*textBytes)(&a.State)} },
}

var tallies = table[Tally]{
	newReplacingLayout("usher_tallies",
		"hour, type, arrivals, refused, no_room, too_large, twin_rejected, imported, revenue, twin_revenue, forecast, "+
			"evicted, twin_evicted, placement_gain, reported, last_reason", "hour, type"),
	func(args []any, t *Tally) []any {
		return append(args, int64(t.Hour), escape(t.Type), t.Arrivals, t.Refused, t.NoRoom, t.TooLarge, t.AdmitAllRejected, t.Imported,
			t.Revenue, t.AdmitAllRevenue, t.Forecast, t.Evicted, t.AdmitAllEvicted, t.PlacementGain, t.Reported, escape(t.LastReason))
	},
	func(t *Tally) []any {
		return []any{(*int64)(&t.Hour), (*text)(&t.Type), &t.Arrivals, &t.Refused, &t.NoRoom, &t.TooLarge, &t.AdmitAllRejected, &t.Imported,
			&t.Revenue, &t.AdmitAllRevenue, &t.Forecast, &t.Evicted, &t.AdmitAllEvicted, &t.PlacementGain, &t.Reported,
			(*text)(&t.LastReason)}
	},
}
