-- What format 2 adds to format1.sql.
INSERT INTO usher_migrations (version_id, is_applied) VALUES (2, true);

UPDATE usher_head SET head = '{"position":10,"at":5000,"tallied_position":8,"tallied_at":4000,"live":1}';

INSERT INTO usher_requests VALUES (10, -200768757, 'early', 0, '', '', '', 0, 0, 0, 0, false, 5000,
	'null', 0, 'tombstone', 0, 5000, 10, 'null', '', '', 0, '', 0);
