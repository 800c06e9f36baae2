-- Times are microseconds since 1970, and 0 where there is none. Columns that say JSON are read by
-- Go alone, and no query looks inside them.

-- +goose Up
CREATE TABLE runs (
    id           TEXT PRIMARY KEY, -- sorts in the order of receipt
    epoch        BIGINT NOT NULL,
    status       TEXT   NOT NULL,
    created      BIGINT NOT NULL,
    started      BIGINT NOT NULL,
    ended        BIGINT NOT NULL,
    person       TEXT   NOT NULL, -- CHANNEL/SENDER, or empty for the owner
    conversation TEXT   NOT NULL,
    agent        TEXT   NOT NULL,
    flow         TEXT   NOT NULL,
    version      BIGINT NOT NULL,
    program      TEXT   NOT NULL,
    origin       TEXT   NOT NULL, -- JSON
    books        TEXT   NOT NULL, -- JSON
    error        TEXT   NOT NULL,
    prompt       TEXT   NOT NULL,
    input        TEXT   NOT NULL, -- JSON
    output       TEXT   NOT NULL  -- JSON
);
CREATE INDEX runs_unfinished ON runs (id) WHERE ended = 0;
CREATE INDEX runs_troubled ON runs (status, id) WHERE ended <> 0 AND status <> 'succeeded';
-- A run is in at most one of these two, since each page that a commit touches delays a chat's answer.
CREATE INDEX runs_of_person ON runs (person, id) WHERE person <> '';
CREATE INDEX runs_of_owner ON runs (conversation, id) WHERE person = '' AND conversation <> '';

CREATE TABLE steps (
    run      TEXT   NOT NULL,
    n        BIGINT NOT NULL,
    path     TEXT   NOT NULL,
    kind     TEXT   NOT NULL,
    status   TEXT   NOT NULL,
    started  BIGINT NOT NULL,
    ended    BIGINT NOT NULL,
    progress TEXT   NOT NULL, -- JSON
    error    TEXT   NOT NULL,
    output   TEXT   NOT NULL, -- JSON
    PRIMARY KEY (run, n)
);

CREATE TABLE events (
    run    TEXT   NOT NULL,
    seq    BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    type   TEXT   NOT NULL,
    step   TEXT   NOT NULL,
    detail TEXT   NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
);

-- What has been received, so that nothing is handled twice.
CREATE TABLE inbox (
    key TEXT PRIMARY KEY,
    run TEXT   NOT NULL,
    at  BIGINT NOT NULL
) WITHOUT ROWID;

-- How far each bot has read, in its adapter's own terms.
CREATE TABLE bookmarks (
    account  TEXT PRIMARY KEY,
    bookmark TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY, -- begins with the run's id
    run         TEXT   NOT NULL,
    state       TEXT   NOT NULL,
    created     BIGINT NOT NULL,
    due         BIGINT NOT NULL, -- when it got its text
    ended       BIGINT NOT NULL,
    destination TEXT   NOT NULL, -- JSON
    progress    TEXT   NOT NULL, -- JSON
    extras      TEXT   NOT NULL, -- JSON
    error       TEXT   NOT NULL,
    text        TEXT   NOT NULL
);
CREATE INDEX deliveries_owed ON deliveries (id) WHERE ended = 0;
CREATE INDEX deliveries_troubled ON deliveries (id) WHERE ended <> 0 AND state <> 'accepted';

CREATE TABLE questions (
    id     TEXT PRIMARY KEY, -- begins with the run's id
    status TEXT NOT NULL,
    body   TEXT NOT NULL -- JSON
);
CREATE INDEX questions_open ON questions (id) WHERE status = 'open';

-- The sessions that agents keep themselves.
CREATE TABLE sessions (
    key        TEXT PRIMARY KEY,
    id         TEXT    NOT NULL,
    restorable BOOLEAN NOT NULL
) WITHOUT ROWID;

-- The history that Errand keeps for agents that have no sessions.
CREATE TABLE history (
    session TEXT   NOT NULL,
    n       BIGINT NOT NULL,
    prompt  TEXT   NOT NULL,
    answer  TEXT   NOT NULL,
    PRIMARY KEY (session, n)
);

-- The text of a flow and the programs of its sub-flows, under the hash of both.
CREATE TABLE programs (
    id     TEXT PRIMARY KEY,
    saved  BIGINT NOT NULL, -- when it was last saved
    file   TEXT   NOT NULL,
    uses   TEXT   NOT NULL, -- JSON
    source TEXT   NOT NULL
);

CREATE TABLE flows (
    name      TEXT    NOT NULL,
    version   BIGINT  NOT NULL,
    program   TEXT    NOT NULL,
    published BIGINT  NOT NULL,
    removed   BOOLEAN NOT NULL,
    PRIMARY KEY (name, version)
);

-- A conversation has a row once it has something to remember.
CREATE TABLE conversations (
    key        TEXT PRIMARY KEY,
    generation BIGINT NOT NULL,
    agent      TEXT   NOT NULL,
    flow       TEXT   NOT NULL,
    last_run   TEXT   NOT NULL
) WITHOUT ROWID;

CREATE TABLE pairings (
    account     TEXT   NOT NULL,
    sender      TEXT   NOT NULL,
    code        TEXT   NOT NULL,
    expires     BIGINT NOT NULL,
    approved    BIGINT NOT NULL,
    approved_by TEXT   NOT NULL,
    reply_to    TEXT   NOT NULL, -- JSON
    PRIMARY KEY (account, sender)
) WITHOUT ROWID;

CREATE TABLE bindings (
    account TEXT NOT NULL,
    scope   TEXT NOT NULL, -- chat or sender
    id      TEXT NOT NULL,
    agent   TEXT NOT NULL,
    flow    TEXT NOT NULL,
    session TEXT NOT NULL,
    PRIMARY KEY (account, scope, id)
) WITHOUT ROWID;

CREATE TABLE schedules (
    name       TEXT PRIMARY KEY,
    since      BIGINT NOT NULL, -- earlier ticks are ignored
    anchor     BIGINT NOT NULL,
    paused     TEXT   NOT NULL, -- the reason
    definition TEXT   NOT NULL  -- JSON
);

CREATE TABLE ticks (
    schedule TEXT    NOT NULL,
    at       BIGINT  NOT NULL,
    manual   BOOLEAN NOT NULL,
    outcome  TEXT    NOT NULL,
    run      TEXT    NOT NULL,
    reason   TEXT    NOT NULL,
    count    BIGINT  NOT NULL,
    PRIMARY KEY (schedule, at, manual)
) WITHOUT ROWID;
