CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    -- running, proposed, nothing, stopped or failed
    status TEXT NOT NULL,
    -- what it is doing, or why it failed
    stage TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    -- renewed while a process works on it
    seen_at BIGINT NOT NULL,
    stop_requested BIGINT NOT NULL DEFAULT 0,
    -- JSON
    outcome TEXT
);
CREATE INDEX runs_by_repository ON runs (repository, started_at);

-- Finished work of a run that may be resumed.
CREATE TABLE checkpoints (
    run TEXT NOT NULL,
    name TEXT NOT NULL,
    -- JSON
    value TEXT NOT NULL,
    PRIMARY KEY (run, name)
);

CREATE TABLE attempts (
    run TEXT NOT NULL,
    -- unique within the run, so that a resumed run adds no row twice
    place TEXT NOT NULL,
    repository TEXT NOT NULL,
    at BIGINT NOT NULL,
    -- JSON, both
    attempt TEXT NOT NULL,
    diff TEXT NOT NULL,
    PRIMARY KEY (run, place)
);
CREATE INDEX attempts_by_repository ON attempts (repository, at);
