package ledger

import "strings"

// An export or a backup must not migrate, since an older service may be running on the ledger.
// So their queries read a ledger of format 1 through subqueries that do what migration 2 does.
const (
	format1Cut    = "strpos(reason, '; the policy would have rejected it: ')"
	format1Shadow = "twin_verdict LIKE 'shadow: %'"
	format1Splits = format1Shadow + " AND " + format1Cut + ` > 0
		AND reason NOT LIKE '"%' AND strpos(reason, '; the policy would have rejected it: "') = 0`

	format1Requests = `SELECT position, id_hash, id, digest, type, customer, selector, copies, declared_lifetime, patience,
		expires_after, fastest, arrived, demand, price_per_hour, status, started, ended, changed, seats, verdict, policy, held_until,
		'' AS spread, false AS evictable, 0 AS priority_tier, '' AS spread_group, '' AS user_name, '' AS job_name,
		false AS reported, 'null' AS evicts, '' AS evicted_by, 0 AS eviction_number, 0 AS notice_until, 0 AS as_of, '' AS displaced_from,
		'null' AS counterfactual_nodes, 'null' AS placement_only_nodes,
		` + format1Shadow + ` AS shadow,
		CASE WHEN ` + format1Shadow + ` THEN substr(twin_verdict, 9) ELSE twin_verdict END AS counterfactual,
		CASE WHEN ` + format1Splits + ` THEN substr(reason, 1, ` + format1Cut + ` - 1) ELSE reason END AS reason,
		CASE WHEN ` + format1Splits + ` THEN substr(reason, ` + format1Cut + ` + 37) ELSE '' END AS counterfactual_reason
		FROM usher_requests`

	format1Tallies = `SELECT *, 0 AS evicted, 0 AS twin_evicted, CAST(0 AS DOUBLE PRECISION) AS placement_gain, 0 AS reported,
		'' AS last_reason FROM usher_tallies`

	format1Accounts = `SELECT 'terms' AS scope, name, state FROM usher_accounts WHERE name NOT LIKE 'shadow: %'
		UNION ALL SELECT 'shadow terms', substr(name, 9), state FROM usher_accounts WHERE name LIKE 'shadow: %'`
)

var format1Tables = strings.NewReplacer(
	"FROM usher_requests", "FROM ("+format1Requests+") AS usher_requests",
	"FROM usher_accounts", "FROM ("+format1Accounts+") AS usher_accounts",
	"FROM usher_tallies", "FROM ("+format1Tallies+") AS usher_tallies",
)

// inFormat returns a query for a ledger that is read without being migrated. The format of any other is 0.
func inFormat(format int, query string) string {
	if format == 1 {
		return format1Tables.Replace(query)
	}
	return query
}
