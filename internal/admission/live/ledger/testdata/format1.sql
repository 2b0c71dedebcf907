-- A ledger of format 1, which both databases load. It never changes: every later usher must open it.
CREATE TABLE usher_migrations (
	id         SERIAL PRIMARY KEY,
	version_id BIGINT NOT NULL,
	is_applied BOOLEAN NOT NULL,
	tstamp     TIMESTAMP DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO usher_migrations (version_id, is_applied) VALUES (0, true), (1, true);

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
	twin_verdict      TEXT NOT NULL,
	held_until        BIGINT NOT NULL
);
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
	name  TEXT PRIMARY KEY,
	state TEXT NOT NULL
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
	PRIMARY KEY (hour, type)
);

INSERT INTO usher_head VALUES (3, 'http://10.0.0.1:8470',
	'{"position":9,"at":5000,"last_node":"gpu-1","configured":"auto","shadow":true,"tallied_position":8,"tallied_at":4000}');
INSERT INTO usher_requests VALUES
	(-1, NULL, 'past', 0, 'small', '', '', 1, 0, 0, 0, false, 100,
		'{"cpu":1}', 0.1, 'released', 100, 900, 0, 'null', '', '', 0, '', 0),
	(2, 292508868, 'train', -42, 'large', '"a\x00b"', 'zone=a', 2, 60000, 30000, 90000, true, 1000,
		'{"cpu":0.5,"gpu":2}', 6.5, 'admitted', 1500, 0, 4, '[{"node":"gpu-1","devices":3},{"node":"gpu-2"}]', 'admit', '', 1, 'no-room', 2305843009213693952),
	(3, 1264474102, 'web', 7, 'small', '', '', 1, 0, 0, 0, false, 2000,
		'{"cpu":1}', 0.1, 'rejected', 0, 2000, 3, 'null', 'refuse', 'keeping room', 1, 'admit', 8000);
INSERT INTO usher_nodes VALUES ('gpu-1', 'cordoned', 0, 'null'),
	('gpu-2', 'open', 1, '{"pool":"gpu","capacity":{"cpu":64,"gpu":8},"devices":["gpu"],"labels":{"zone":"a"}}');
INSERT INTO usher_policies VALUES (1, 1, 500, 'configured', 'first start', '{"version":1}');
INSERT INTO usher_switches VALUES (5, 3000, 1, true, 'pinned');
INSERT INTO usher_events VALUES ('launch', 'large', 6000, 7000, 3, 'a new model');
INSERT INTO usher_accounts VALUES ('type small', '{"version":1}');
INSERT INTO usher_tallies VALUES (0, 'small', 10, 1, 2, 3, 4, 5, 1.5, 1.25, -1);
