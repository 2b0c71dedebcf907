package ledger

import (
	"database/sql"
	"regexp"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// readsNoHistory checks that the queries whose time must not follow the history go through their indexes.
func readsNoHistory(t *testing.T, fresh func() place) {
	ctx, p := t.Context(), fresh()
	store := p.open(t)
	leader, b := lead(t, store), arrivals(1, 5)
	for position := int64(6); position < 3000; position++ {
		b.Arrived = append(b.Arrived, ended(position, 1))
	}
	check(t, leader.Commit(ctx, b))
	explain := "EXPLAIN QUERY PLAN "
	if p.url != "" {
		explain = "EXPLAIN "
		p.exec(t, "ANALYZE usher_requests")
	}
	for _, test := range []struct {
		on    querier
		query statement
		want  string
	}{
		{leader, sqlWith(heldAtOneTime, int64(cluster.Forever), 3, pageRows), `usher_requests_held(?s:.*)position"? ?>`},
		{leader, sqlWith(heldLater, 7, pageRows), "usher_requests_held"},
		{leader, sqlWith(byHash[1], 1, 2), "usher_ids_pkey|SEARCH"},
		{leader, sqlWith(byPosition[1], 1, 2), "usher_requests_pkey|SEARCH"},
		{leader, sqlWith(pruneImported, 9, 9, 100), "usher_requests_imported"},
		{store.db, Filter{Status: Waiting, NewestFirst: true}.page(span{-9, 9999}, 100), "usher_requests_held"},
		{store.db, Filter{Status: Admitted, Node: "a"}.page(span{-9, 9999}, 100), "usher_requests_held"},
	} {
		var plan strings.Builder
		test.query.sql = explain + test.query.sql
		check(t, test.on.query(ctx, test.query, func(rows *sql.Rows) error {
			var line string
			fields := []any{&line}
			if p.url == "" {
				fields = []any{new(int), new(int), new(int), &line}
			}
			err := rows.Scan(fields...)
			plan.WriteString(line + "\n")
			return err
		}))
		if !regexp.MustCompile(test.want).MatchString(plan.String()) {
			t.Errorf("%s\nhas no %s in its plan:\n%s", test.query.sql, test.want, &plan)
		}
	}
}
