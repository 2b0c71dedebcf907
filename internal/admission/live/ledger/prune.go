package ledger

import (
	"context"
	"database/sql"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// talliesKept is how much longer than requests the tallies stay, so that forecasts see a whole year.
const talliesKept = 400 * cluster.Day

// prunable takes the time before which a request ended, and the time of the head.
const prunable = "ended < ? AND held_until <= ? AND status NOT IN ('waiting', 'admitted')"

const pruneID = "DELETE FROM usher_ids WHERE id_hash = ? AND position = ?"

const pruneImported = "DELETE FROM usher_requests WHERE position IN " +
	"(SELECT position FROM usher_requests WHERE id_hash IS NULL AND " + prunable + " ORDER BY ended LIMIT ?)"

// Prune is one short step of forgetting; call it again while there is more. It deletes at most limit
// requests that ended before the given time and are not held. It also deletes the switches, events and
// versions from before then, but never the latest switch, a version that a switch names or the
// highest version; and the tallies from over 400 days earlier still.
func (l *Leader) Prune(ctx context.Context, before cluster.Millis, limit int) (more bool, err error) {
	limit = max(limit, 1)
	all, old, err := l.pruneArrivals(ctx, before, limit)
	if err != nil {
		return false, err
	}
	all = append([]statement{begin, sqlWith(fence, l.epoch)}, all...)
	if old == limit {
		return true, l.exec(ctx, append(all, commit)...)
	}

	imported := sqlWith(pruneImported, int64(before), int64(l.at), limit-old)
	hours := sqlWith("DELETE FROM usher_tallies WHERE (hour, type) IN (SELECT hour, type FROM usher_tallies WHERE hour < ? LIMIT ?)",
		int64(before-talliesKept), limit)
	imported.affected, hours.affected = new(int64), new(int64)
	err = l.exec(ctx, append(all, imported, hours,
		sqlWith("DELETE FROM usher_events WHERE ends < ?", int64(before)),
		sqlWith("DELETE FROM usher_switches WHERE at < ? AND position < (SELECT max(position) FROM usher_switches)", int64(before)),
		sqlWith("DELETE FROM usher_policies WHERE at < ? AND version < (SELECT max(version) FROM usher_policies)"+
			" AND version NOT IN (SELECT version FROM usher_switches)", int64(before)),
		commit)...)
	more = int(*imported.affected) == limit-old || int(*hours.affected) == limit
	if !more {
		l.pruned = 0
	}
	return more, err
}

// pruneArrivals walks on through at most limit rows that arrived before the given time. It returns the
// statements that delete those it may, and how many it passed. Rows lie in order of arrival, so this needs no index.
func (l *Leader) pruneArrivals(ctx context.Context, before cluster.Millis, limit int) (deletes []statement, passed int, err error) {
	from, seen := l.pruned, 0
	next := sqlWith("SELECT id_hash, position, arrived, "+prunable+" FROM usher_requests WHERE position > ? ORDER BY position LIMIT ?",
		int64(before), int64(l.at), from, limit)
	err = l.query(ctx, next, func(rows *sql.Rows) error {
		var (
			e       idEntry
			arrived cluster.Millis
			goes    bool
		)
		if err := rows.Scan(&e.hash, &e.position, &arrived, &goes); err != nil {
			return err
		}
		if seen++; goes || arrived < before {
			l.pruned, passed = e.position, seen
		}
		if goes {
			l.recent.forget(e)
			deletes = append(deletes, sqlWith(pruneID, e.hash, e.position))
		}
		return nil
	})
	return append(deletes, sqlWith("DELETE FROM usher_requests WHERE position > ? AND position <= ? AND "+prunable,
		from, l.pruned, int64(before), int64(l.at))), passed, err
}
