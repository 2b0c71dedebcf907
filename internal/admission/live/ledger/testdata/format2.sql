-- A ledger of format 2, with a row of each kind that format 1 lacks.
CREATE TABLE usher_migrations (
	id         SERIAL PRIMARY KEY,
	version_id BIGINT NOT NULL,
	is_applied BOOLEAN NOT NULL,
	tstamp     TIMESTAMP DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO usher_migrations (version_id, is_applied) VALUES (0, true), (1, true), (2, true);

CREATE TABLE usher_head (
	epoch   BIGINT NOT NULL,
	address TEXT NOT NULL,
	head    TEXT NOT NULL
);

CREATE TABLE usher_requests (
	position          BIGINT PRIMARY KEY,
	id_hash           BIGINT, -- NULL in imported rows
	id                TEXT NOT NULL,
	digest            BIGINT NOT NULL,
	type              TEXT NOT NULL,
	customer          TEXT NOT NULL,
	selector          TEXT NOT NULL,
	copies            BIGINT NOT NULL,
	declared_lifetime BIGINT NOT NULL,
	patience          BIGINT NOT NULL,
	expires_after     BIGINT NOT NULL,
	fastest           BOOLEAN NOT NULL,
	arrived           BIGINT NOT NULL,
	demand            TEXT NOT NULL,
	price_per_hour    DOUBLE PRECISION NOT NULL,
	status            TEXT NOT NULL,
	started           BIGINT NOT NULL,
	ended             BIGINT NOT NULL,
	changed           BIGINT NOT NULL,
	seats             TEXT NOT NULL,
	verdict           TEXT NOT NULL,
	reason            TEXT NOT NULL,
	policy            BIGINT NOT NULL,
	counterfactual    TEXT NOT NULL,
	held_until        BIGINT NOT NULL,
	spread            TEXT NOT NULL DEFAULT '',
	shadow            BOOLEAN NOT NULL DEFAULT false,
	counterfactual_reason TEXT NOT NULL DEFAULT '',
	evictable         BOOLEAN NOT NULL DEFAULT false,
	priority_tier     BIGINT NOT NULL DEFAULT 0,
	spread_group      TEXT NOT NULL DEFAULT '',
	user_name         TEXT NOT NULL DEFAULT '',
	job_name          TEXT NOT NULL DEFAULT '',
	reported          BOOLEAN NOT NULL DEFAULT false,
	evicts            TEXT NOT NULL DEFAULT 'null',
	evicted_by        TEXT NOT NULL DEFAULT '',
	eviction_number   BIGINT NOT NULL DEFAULT 0,
	notice_until      BIGINT NOT NULL DEFAULT 0,
	counterfactual_nodes TEXT NOT NULL DEFAULT 'null',
	placement_only_nodes TEXT NOT NULL DEFAULT 'null',
	as_of             BIGINT NOT NULL DEFAULT 0,
	displaced_from    TEXT NOT NULL DEFAULT ''
);
CREATE INDEX usher_requests_evicted ON usher_requests (eviction_number) WHERE eviction_number > 0;
CREATE INDEX usher_requests_held ON usher_requests (held_until, position) WHERE held_until > 0;
CREATE INDEX usher_requests_imported ON usher_requests (ended) WHERE id_hash IS NULL;

-- Finds requests by id. It may lack those of the last 65,536 positions.
CREATE TABLE usher_ids (
	id_hash  BIGINT NOT NULL,
	position BIGINT NOT NULL,
	PRIMARY KEY (id_hash, position)
) /* WITHOUT ROWID */;

CREATE TABLE usher_nodes (
	name  TEXT PRIMARY KEY,
	state TEXT NOT NULL,
	added BIGINT NOT NULL,
	shape TEXT NOT NULL
);

CREATE TABLE usher_policies (
	version  BIGINT PRIMARY KEY,
	position BIGINT NOT NULL,
	at       BIGINT NOT NULL,
	origin   TEXT NOT NULL,
	why      TEXT NOT NULL,
	file     TEXT NOT NULL
);

CREATE TABLE usher_switches (
	position BIGINT PRIMARY KEY,
	at       BIGINT NOT NULL,
	version  BIGINT NOT NULL,
	pinned   BOOLEAN NOT NULL,
	why      TEXT NOT NULL
);

CREATE TABLE usher_events (
	id     TEXT PRIMARY KEY,
	type   TEXT NOT NULL,
	starts BIGINT NOT NULL,
	ends   BIGINT NOT NULL,
	factor DOUBLE PRECISION NOT NULL,
	note   TEXT NOT NULL
);

CREATE TABLE usher_accounts (
	scope TEXT NOT NULL,
	name  TEXT NOT NULL,
	state TEXT NOT NULL,
	CONSTRAINT usher_accounts_key PRIMARY KEY (scope, name)
);

CREATE TABLE usher_tallies (
	hour          BIGINT NOT NULL,
	type          TEXT NOT NULL,
	arrivals      BIGINT NOT NULL,
	refused       BIGINT NOT NULL,
	no_room       BIGINT NOT NULL,
	too_large     BIGINT NOT NULL,
	twin_rejected BIGINT NOT NULL,
	imported      BIGINT NOT NULL,
	revenue       DOUBLE PRECISION NOT NULL,
	twin_revenue  DOUBLE PRECISION NOT NULL,
	forecast      DOUBLE PRECISION NOT NULL,
	evicted       BIGINT NOT NULL DEFAULT 0,
	twin_evicted  BIGINT NOT NULL DEFAULT 0,
	placement_gain DOUBLE PRECISION NOT NULL DEFAULT 0,
	reported      BIGINT NOT NULL DEFAULT 0,
	last_reason   TEXT NOT NULL DEFAULT '',
	PRIMARY KEY (hour, type)
);

INSERT INTO usher_head VALUES (3, '', '{"position":3,"at":5000,"tallied_position":2,"tallied_at":4000,"live":1,"evictions":1}');
INSERT INTO usher_requests VALUES
	(1, 0, 'spot', 6, 'small', '', '', 1, 0, 0, 0, false, 1000, '{"cpu":1}', 0.02, 'evicted', 1000, 2000, 2, '[{"node":"gpu-1"}]',
		'admitted', 'admitted', 1, 'evicted', 0, '', true, '', true, 0, '', '', '', false, 'null', 'web', 1, 32000, 'null', 'null', 0, ''),
	(2, 1264474102, 'web', 7, 'small', '', '', 1, 0, 0, 0, false, 2000, '{"cpu":1}', 0.1, 'admitted', 2000, 0, 2, '[{"node":"gpu-1"}]',
		'admitted', 'admitted', 1, 'refused', 2305843009213693952, 'zone', true, 'keeping room',
		false, -3, 'front', 'ann', 'nightly', true, '["spot"]', '', 0, 32000, '["gpu-2"]', '["gpu-3"]', 2500, 'gpu-0'),
	(3, -200768757, 'early', 0, '', '', '', 0, 0, 0, 0, false, 5000, 'null', 0, 'tombstone', 0, 5000, 3, 'null', '', '', 0, '', 0, '', false, '',
		false, 0, '', '', '', false, 'null', '', 0, 0, 'null', 'null', 0, '');
INSERT INTO usher_tallies VALUES (0, 'small', 2, 1, 0, 0, 0, 0, 1.5, 1.25, -1, 2, 1, 0.125, 1, 'keeping room');
INSERT INTO usher_accounts VALUES ('terms', 'a', '{"version":1}'), ('shadow terms', 'a', '{"version":1}'), ('queue', 'a', '{"version":1}');
