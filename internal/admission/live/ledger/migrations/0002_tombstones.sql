-- The tables stay as they are, but hold two things that a reader of format 1 would get wrong:
-- rows of usher_requests with the status 'tombstone', and the keys "live" and "lost" in usher_head.head.
SELECT 1;
