-- Format 2 gives columns to what format 1 kept in prose. It also has rows of usher_requests with the status 'tombstone',
-- and the keys "live" and "lost" in usher_head.head. An older usher that is still running fails on the renamed column.
ALTER TABLE usher_requests RENAME COLUMN twin_verdict TO counterfactual;
ALTER TABLE usher_requests ADD COLUMN spread TEXT NOT NULL DEFAULT '';
ALTER TABLE usher_requests ADD COLUMN shadow BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE usher_requests ADD COLUMN counterfactual_reason TEXT NOT NULL DEFAULT '';

-- It also adds what real clusters say of a request, and evictions: the status 'evicted', and the key "evictions" in the head.
ALTER TABLE usher_requests ADD COLUMN evictable BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE usher_requests ADD COLUMN priority_tier BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usher_requests ADD COLUMN spread_group TEXT NOT NULL DEFAULT '';
ALTER TABLE usher_requests ADD COLUMN user_name TEXT NOT NULL DEFAULT '';
ALTER TABLE usher_requests ADD COLUMN job_name TEXT NOT NULL DEFAULT '';
ALTER TABLE usher_requests ADD COLUMN reported BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE usher_requests ADD COLUMN evicts TEXT NOT NULL DEFAULT 'null';
ALTER TABLE usher_requests ADD COLUMN evicted_by TEXT NOT NULL DEFAULT '';
ALTER TABLE usher_requests ADD COLUMN eviction_number BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usher_requests ADD COLUMN notice_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usher_requests ADD COLUMN counterfactual_nodes TEXT NOT NULL DEFAULT 'null';
ALTER TABLE usher_requests ADD COLUMN placement_only_nodes TEXT NOT NULL DEFAULT 'null';
-- For facts: the verdict 'found', nodes in the state 'dead' or with a "physical" size, and "reconciled_as_of" in the head.
ALTER TABLE usher_requests ADD COLUMN as_of BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usher_requests ADD COLUMN displaced_from TEXT NOT NULL DEFAULT '';
CREATE INDEX usher_requests_evicted ON usher_requests (eviction_number) WHERE eviction_number > 0;
ALTER TABLE usher_tallies ADD COLUMN evicted BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usher_tallies ADD COLUMN twin_evicted BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usher_tallies ADD COLUMN placement_gain DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE usher_tallies ADD COLUMN reported BIGINT NOT NULL DEFAULT 0;
ALTER TABLE usher_tallies ADD COLUMN last_reason TEXT NOT NULL DEFAULT '';

-- Text that starts with " is stored quoted, so it is not split. Neither is one whose second part would need quoting.
UPDATE usher_requests SET shadow = true, counterfactual = substr(counterfactual, 9) WHERE counterfactual LIKE 'shadow: %';
UPDATE usher_requests SET
	reason = substr(reason, 1, strpos(reason, '; the policy would have rejected it: ') - 1),
	counterfactual_reason = substr(reason, strpos(reason, '; the policy would have rejected it: ') + 37)
	WHERE shadow AND strpos(reason, '; the policy would have rejected it: ') > 0
		AND reason NOT LIKE '"%' AND strpos(reason, '; the policy would have rejected it: "') = 0;

ALTER TABLE usher_accounts RENAME TO usher_accounts_1;
CREATE TABLE usher_accounts (
	scope TEXT NOT NULL,
	name  TEXT NOT NULL,
	state TEXT NOT NULL,
	CONSTRAINT usher_accounts_key PRIMARY KEY (scope, name)
);
INSERT INTO usher_accounts SELECT 'terms', name, state FROM usher_accounts_1 WHERE name NOT LIKE 'shadow: %';
INSERT INTO usher_accounts SELECT 'shadow terms', substr(name, 9), state FROM usher_accounts_1 WHERE name LIKE 'shadow: %';
DROP TABLE usher_accounts_1;
