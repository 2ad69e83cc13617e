-- Loops and drift that alma noticed in its own work, and what it did about them.
CREATE TABLE events (
    repository TEXT NOT NULL,
    id TEXT NOT NULL,
    -- convergence.* or drift.*
    name TEXT NOT NULL,
    at BIGINT NOT NULL,
    -- JSON
    event TEXT NOT NULL,
    -- whether the operator's webhook has had its turn
    sent BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repository, id)
);

-- What cannot be worked out again from the attempts and pull requests.
CREATE TABLE memories (
    repository TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    -- JSON
    memory TEXT NOT NULL,
    PRIMARY KEY (repository, kind, id)
);
