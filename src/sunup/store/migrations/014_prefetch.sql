-- The worker that may start this queued run by itself. It is empty once that worker has given the run back.
ALTER TABLE runs ADD COLUMN prefetched_by TEXT;
