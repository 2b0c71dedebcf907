-- A ledger of format 1, as usher serve wrote it on ledger-v1.yaml, less most of its imported history. Never change it.
BEGIN TRANSACTION;
CREATE TABLE usher_accounts (
	name  TEXT PRIMARY KEY,
	state TEXT NOT NULL
);
INSERT INTO "usher_accounts" VALUES('shadow: customer acme','{"version":1,"parties":[{"name":"acme","is_customer":true,"windows":{"day":{"requests":1,"rejected":0,"latest":1798221442652},"long_run":{"requests":1,"rejected":0,"latest":1798221442652}}}]}');
INSERT INTO "usher_accounts" VALUES('customer acme','{"version":1,"parties":[{"name":"acme","is_customer":true,"windows":{"day":{"requests":2,"rejected":1,"latest":1798221446080,"run":0.4,"worst_run":0.4,"kept_nodes":0.10625},"long_run":{"requests":2,"rejected":1,"latest":1798221446080,"run":0.4,"worst_run":0.2666666666666667,"kept_nodes":0.10625}}}]}');
INSERT INTO "usher_accounts" VALUES('penalties','{"version":1,"penalties":0.25}');
CREATE TABLE usher_events (
	id     TEXT PRIMARY KEY,
	type   TEXT NOT NULL,
	starts INTEGER NOT NULL,
	ends   INTEGER NOT NULL,
	factor DOUBLE PRECISION NOT NULL,
	note   TEXT NOT NULL
);
INSERT INTO "usher_events" VALUES('sale','dear',1798307846000,1798315046000,3.0,'');
CREATE TABLE usher_head (
	epoch   INTEGER NOT NULL,
	address TEXT NOT NULL,
	head    TEXT NOT NULL
);
INSERT INTO "usher_head" VALUES(2,'http://127.0.0.1:45849','{"position":12,"at":1798221446188,"last_node":"extra","configured":"auto, most-utilised","tallied_position":12,"tallied_at":1798221446188}');
CREATE TABLE usher_ids (
	id_hash  INTEGER NOT NULL,
	position INTEGER NOT NULL,
	PRIMARY KEY (id_hash, position)
) WITHOUT ROWID;
CREATE TABLE usher_migrations (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "usher_migrations" VALUES(1,0,1,'2026-12-25 17:57:22');
INSERT INTO "usher_migrations" VALUES(2,1,1,'2026-12-25 17:57:22');
CREATE TABLE usher_nodes (
	name  TEXT PRIMARY KEY,
	state TEXT NOT NULL,
	added INTEGER NOT NULL,
	shape TEXT NOT NULL
);
INSERT INTO "usher_nodes" VALUES('extra','open',7,'{"pool":"node","capacity":{"cpu":8,"memory":16}}');
INSERT INTO "usher_nodes" VALUES('node-1','cordoned',0,'null');
CREATE TABLE usher_policies (
	version  INTEGER PRIMARY KEY,
	position INTEGER NOT NULL,
	at       INTEGER NOT NULL,
	origin   TEXT NOT NULL,
	why      TEXT NOT NULL,
	file     TEXT NOT NULL
);
INSERT INTO "usher_policies" VALUES(1,1,1798221442483,'configured','nothing has been learned yet; the service was started with it','{
  "format": "usher-policy",
  "version": 1,
  "method": "auto",
  "options": {"placement": "most-utilised"},
  "seed": 1,
  "cut_short": false,
  "measured": null,
  "trained_for": {
    "resources": ["cpu", "memory"],
    "pools": [{"name": "node", "count": 2, "capacity": [8, 16]}],
    "types": []
  },
  "kind": "admit-all",
  "rule": {"placement": "most-utilised"}
}
');
INSERT INTO "usher_policies" VALUES(2,5,1798221445636,'learned','An operator asked; in simulation, the new policy earns 30.4% more than the live one.','{
  "format": "usher-policy",
  "version": 1,
  "method": "auto",
  "options": {"placement": "most-utilised"},
  "seed": 1,
  "cut_short": false,
  "measured": null,
  "trained_for": {
    "resources": ["cpu", "memory"],
    "pools": [{"name": "node", "count": 2, "capacity": [8, 16]}],
    "types": [
      {"name": "cheap", "demand": [2, 2], "count": 1, "price_per_hour": 1},
      {"name": "dear", "demand": [4, 4], "count": 1, "price_per_hour": 10}
    ]
  },
  "kind": "reserve",
  "rule": {
    "placement": "most-utilised",
    "seating": {"spare_slots": true, "mix": [8, 8], "balance": 4, "alignment": 0, "brief_hours": 0.07940652901379476},
    "prices_per_hour": [2.050083264637353, 0.0125208161185645],
    "tiers": [
      {"from_worth": 0, "keep": {"free_share": 0.7016645878205723, "large_slots": 0}, "for": "dear"},
      {"from_worth": 0.5420510869064251, "keep": {"free_share": 0, "large_slots": 0}}
    ],
    "large": {"name": "dear", "demand": [4, 4], "price_per_hour": 10},
    "types": {"cheap": {"stay_hours": 0.9816641666666626}, "dear": {"stay_hours": 0.9324341666666681}},
    "stay_hours": 0.9816640146390063,
    "stay_exponent": 0.3,
    "stay_per_declared_hour": 0.4965500831604004,
    "max_free_share": 0.5
  }
}
');
CREATE TABLE usher_requests (
	position          INTEGER PRIMARY KEY,
	id_hash           INTEGER, -- NULL in imported rows
	id                TEXT NOT NULL,
	digest            INTEGER NOT NULL,
	type              TEXT NOT NULL,
	customer          TEXT NOT NULL,
	selector          TEXT NOT NULL,
	copies            INTEGER NOT NULL,
	declared_lifetime INTEGER NOT NULL,
	patience          INTEGER NOT NULL,
	expires_after     INTEGER NOT NULL,
	fastest           BOOLEAN NOT NULL,
	arrived           INTEGER NOT NULL,
	demand            TEXT NOT NULL,
	price_per_hour    DOUBLE PRECISION NOT NULL,
	status            TEXT NOT NULL,
	started           INTEGER NOT NULL,
	ended             INTEGER NOT NULL,
	changed           INTEGER NOT NULL,
	seats             TEXT NOT NULL,
	verdict           TEXT NOT NULL,
	reason            TEXT NOT NULL,
	policy            INTEGER NOT NULL,
	twin_verdict      TEXT NOT NULL,
	held_until        INTEGER NOT NULL
);
INSERT INTO "usher_requests" VALUES(-2,NULL,'p1498',0,'cheap','','',1,0,0,0,0,1798221176651,'{"cpu":2,"memory":2}',1.0,'released',1798221176651,1798221442651,0,'null','still running','',0,'',0);
INSERT INTO "usher_requests" VALUES(-1,NULL,'p1499',0,'dear','','',1,0,0,0,0,1798221442651,'{"cpu":4,"memory":4}',10.0,'released',1798221442651,1798221442651,0,'null','still running','',0,'',0);
INSERT INTO "usher_requests" VALUES(2,-2144731663,'shadowed',7289987215275325879,'dear','acme','',1,0,0,0,0,1798221442652,'{"cpu":4,"memory":4}',10.0,'released',1798221442652,1798221442687,3,'[{"node":"node-0"}]','admitted','admitted to node-0, which was 0% full',1,'shadow: admitted',0);
INSERT INTO "usher_requests" VALUES(9,526712816,'runs',-881261652196808943,'dear','acme','',4,0,0,7200000,0,1798221445932,'{"cpu":4,"memory":4}',10.0,'admitted',1798221445932,0,9,'[{"node":"node-0"},{"node":"node-0"},{"node":"extra"},{"node":"extra"}]','admitted','admitted with all its 4 copies, the first on node-0',2,'admitted',2305843009213693952);
INSERT INTO "usher_requests" VALUES(10,2085237847,'waits',-4072878200405724109,'dear','','',1,0,86400000,0,0,1798221445990,'{"cpu":4,"memory":4}',10.0,'waiting',0,0,10,'null','waiting','no node has 4 cpu free; the closest is node-0 with 0',2,'waiting',2305843009213693952);
INSERT INTO "usher_requests" VALUES(11,-1584691557,'full',4596547381849272335,'cheap','acme','',1,0,0,0,0,1798221446080,'{"cpu":2,"memory":2}',1.0,'rejected',0,1798221446080,11,'null','no room','no node has 2 cpu free; the closest is node-0 with 0',2,'no room',0);
CREATE TABLE usher_switches (
	position INTEGER PRIMARY KEY,
	at       INTEGER NOT NULL,
	version  INTEGER NOT NULL,
	pinned   BOOLEAN NOT NULL,
	why      TEXT NOT NULL
);
INSERT INTO "usher_switches" VALUES(1,1798221442483,1,0,'nothing has been learned yet; the service was started with it');
INSERT INTO "usher_switches" VALUES(4,1798221442698,1,0,'shadow mode was switched off');
INSERT INTO "usher_switches" VALUES(5,1798221445636,2,0,'An operator asked; in simulation, the new policy earns 30.4% more than the live one.');
INSERT INTO "usher_switches" VALUES(6,1798221445808,2,1,'an operator pinned it');
CREATE TABLE usher_tallies (
	hour          INTEGER NOT NULL,
	type          TEXT NOT NULL,
	arrivals      INTEGER NOT NULL,
	refused       INTEGER NOT NULL,
	no_room       INTEGER NOT NULL,
	too_large     INTEGER NOT NULL,
	twin_rejected INTEGER NOT NULL,
	imported      INTEGER NOT NULL,
	revenue       DOUBLE PRECISION NOT NULL,
	twin_revenue  DOUBLE PRECISION NOT NULL,
	forecast      DOUBLE PRECISION NOT NULL,
	PRIMARY KEY (hour, type)
);
INSERT INTO "usher_tallies" VALUES(1798218000000,'dear',3,0,0,0,0,7,2.94166666666666664839e-03,2.94166666666666664839e-03,-1.0);
INSERT INTO "usher_tallies" VALUES(1798210800000,'cheap',0,0,0,0,0,2,0.0,0.0,-1.0);
INSERT INTO "usher_tallies" VALUES(1798214400000,'cheap',0,0,0,0,0,5,0.0,0.0,-1.0);
INSERT INTO "usher_tallies" VALUES(1798214400000,'dear',0,0,0,0,0,1,0.0,0.0,-1.0);
INSERT INTO "usher_tallies" VALUES(1798210800000,'dear',0,0,0,0,0,6,0.0,0.0,-1.0);
INSERT INTO "usher_tallies" VALUES(1798218000000,'cheap',1,0,1,0,1,4,0.0,0.0,-1.0);
CREATE INDEX usher_requests_held ON usher_requests (held_until, position) WHERE held_until > 0;
CREATE INDEX usher_requests_imported ON usher_requests (ended) WHERE id_hash IS NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('usher_migrations',2);
COMMIT;
