-- Times are milliseconds since the epoch. In `jobs`, `repositories` and `decisions` a repository is
-- GitHub's id; in `pulls` and `replies` it is the key that runs are stored under.

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    lane TEXT NOT NULL,
    subject TEXT NOT NULL,
    kind TEXT NOT NULL,
    installation BIGINT NOT NULL,
    repository BIGINT NOT NULL,
    payload TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    created_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    started_at BIGINT NOT NULL DEFAULT 0,
    tries BIGINT NOT NULL DEFAULT 0,
    holder TEXT NOT NULL DEFAULT '',
    lease_until BIGINT NOT NULL DEFAULT 0,
    stop BIGINT NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT ''
);
-- The database itself allows one running job for each subject of a lane.
CREATE UNIQUE INDEX jobs_running ON jobs (lane, subject) WHERE state = 'running';
CREATE INDEX jobs_by_state ON jobs (state, lane, installation, created_at);

-- When each installation was last served, so that they take turns.
CREATE TABLE turns (
    lane TEXT NOT NULL,
    installation BIGINT NOT NULL,
    served_at BIGINT NOT NULL,
    PRIMARY KEY (lane, installation)
);

CREATE TABLE repositories (
    id BIGINT PRIMARY KEY,
    installation BIGINT NOT NULL,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    suspended BIGINT NOT NULL DEFAULT 0,
    greeted BIGINT NOT NULL DEFAULT 0,
    onboarded BIGINT NOT NULL DEFAULT 0,
    base TEXT NOT NULL DEFAULT '',
    schedule TEXT NOT NULL DEFAULT '',
    scheduled_at BIGINT NOT NULL DEFAULT 0,
    paused BIGINT NOT NULL DEFAULT 0,
    resumed_at BIGINT NOT NULL DEFAULT 0,
    examined TEXT NOT NULL DEFAULT '',
    health TEXT NOT NULL DEFAULT '',
    news TEXT NOT NULL DEFAULT '',
    config_fault TEXT NOT NULL DEFAULT ''
);

-- Proposals that wait for a maintainer, and what a maintainer told alma to ignore.
CREATE TABLE decisions (
    repository BIGINT NOT NULL,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    goal TEXT NOT NULL,
    title TEXT NOT NULL,
    reason TEXT NOT NULL,
    secret BIGINT NOT NULL,
    fingerprints TEXT NOT NULL,
    proposal TEXT NOT NULL,
    at BIGINT NOT NULL,
    PRIMARY KEY (repository, id)
);

CREATE TABLE pulls (
    repository TEXT NOT NULL,
    number BIGINT NOT NULL,
    state TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (repository, number)
);

CREATE TABLE replies (
    repository TEXT NOT NULL,
    id TEXT NOT NULL,
    asked_at BIGINT NOT NULL,
    replied_at BIGINT NOT NULL,
    PRIMARY KEY (repository, id)
);
