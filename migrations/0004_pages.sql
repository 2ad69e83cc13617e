-- Who is signed in to the pages. The id is a hash of the cookie, so a copy of the table opens nothing.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    -- JSON
    viewer TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- What each run said it was doing.
CREATE TABLE run_log (
    run TEXT NOT NULL,
    -- microseconds since the epoch, which keep the lines in order
    at BIGINT NOT NULL,
    line TEXT NOT NULL
);
CREATE INDEX run_log_by_run ON run_log (run, at);
