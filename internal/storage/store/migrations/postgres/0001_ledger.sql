-- The tables of ../sqlite, where their columns are described, and then those that only nodes need. Text
-- sorts by its bytes, as it does there.

-- +goose Up
CREATE TABLE runs (
    id           TEXT COLLATE "C" PRIMARY KEY,
    epoch        BIGINT NOT NULL,
    status       TEXT COLLATE "C" NOT NULL,
    created      BIGINT NOT NULL,
    started      BIGINT NOT NULL,
    ended        BIGINT NOT NULL,
    person       TEXT COLLATE "C" NOT NULL,
    conversation TEXT COLLATE "C" NOT NULL,
    agent        TEXT COLLATE "C" NOT NULL,
    flow         TEXT COLLATE "C" NOT NULL,
    version      BIGINT NOT NULL,
    program      TEXT COLLATE "C" NOT NULL,
    origin       TEXT COLLATE "C" NOT NULL,
    books        TEXT COLLATE "C" NOT NULL,
    error        TEXT COLLATE "C" NOT NULL,
    prompt       TEXT COLLATE "C" NOT NULL,
    input        TEXT COLLATE "C" NOT NULL,
    output       TEXT COLLATE "C" NOT NULL,
    -- line names the run's queue. One node executes the runs of a queue, in arrival order.
    line         TEXT COLLATE "C" GENERATED ALWAYS AS (CASE WHEN conversation = '' THEN id ELSE conversation END) STORED,
    arrival      BIGINT GENERATED ALWAYS AS IDENTITY
);
CREATE INDEX runs_in_line ON runs (line, arrival) WHERE ended = 0;
CREATE INDEX runs_unfinished ON runs (id) WHERE ended = 0;
CREATE INDEX runs_troubled ON runs (status, id) WHERE ended <> 0 AND status <> 'succeeded';
CREATE INDEX runs_of_person ON runs (person, id) WHERE person <> '';
CREATE INDEX runs_of_owner ON runs (conversation, id) WHERE person = '' AND conversation <> '';

CREATE TABLE steps (
    run      TEXT COLLATE "C" NOT NULL,
    n        BIGINT NOT NULL,
    path     TEXT COLLATE "C" NOT NULL,
    kind     TEXT COLLATE "C" NOT NULL,
    status   TEXT COLLATE "C" NOT NULL,
    started  BIGINT NOT NULL,
    ended    BIGINT NOT NULL,
    progress TEXT COLLATE "C" NOT NULL,
    error    TEXT COLLATE "C" NOT NULL,
    output   TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (run, n)
);

CREATE TABLE events (
    run    TEXT COLLATE "C" NOT NULL,
    seq    BIGINT NOT NULL,
    at     BIGINT NOT NULL,
    type   TEXT COLLATE "C" NOT NULL,
    step   TEXT COLLATE "C" NOT NULL,
    detail TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE inbox (
    key TEXT COLLATE "C" PRIMARY KEY,
    run TEXT COLLATE "C" NOT NULL,
    at  BIGINT NOT NULL
);

CREATE TABLE bookmarks (
    account  TEXT COLLATE "C" PRIMARY KEY,
    bookmark TEXT COLLATE "C" NOT NULL
);

CREATE TABLE deliveries (
    id          TEXT COLLATE "C" PRIMARY KEY,
    run         TEXT COLLATE "C" NOT NULL,
    state       TEXT COLLATE "C" NOT NULL,
    created     BIGINT NOT NULL,
    due         BIGINT NOT NULL,
    ended       BIGINT NOT NULL,
    destination TEXT COLLATE "C" NOT NULL,
    progress    TEXT COLLATE "C" NOT NULL,
    extras      TEXT COLLATE "C" NOT NULL,
    error       TEXT COLLATE "C" NOT NULL,
    text        TEXT COLLATE "C" NOT NULL
);
CREATE INDEX deliveries_owed ON deliveries (id) WHERE ended = 0;
CREATE INDEX deliveries_troubled ON deliveries (id) WHERE ended <> 0 AND state <> 'accepted';

CREATE TABLE questions (
    id     TEXT COLLATE "C" PRIMARY KEY,
    status TEXT COLLATE "C" NOT NULL,
    body   TEXT COLLATE "C" NOT NULL
);
CREATE INDEX questions_open ON questions (id) WHERE status = 'open';

CREATE TABLE sessions (
    key        TEXT COLLATE "C" PRIMARY KEY,
    id         TEXT COLLATE "C" NOT NULL,
    restorable BOOLEAN NOT NULL
);

CREATE TABLE history (
    session TEXT COLLATE "C" NOT NULL,
    n       BIGINT NOT NULL,
    prompt  TEXT COLLATE "C" NOT NULL,
    answer  TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (session, n)
);

CREATE TABLE programs (
    id     TEXT COLLATE "C" PRIMARY KEY,
    saved  BIGINT NOT NULL,
    file   TEXT COLLATE "C" NOT NULL,
    uses   TEXT COLLATE "C" NOT NULL,
    source TEXT COLLATE "C" NOT NULL
);

CREATE TABLE flows (
    name      TEXT COLLATE "C" NOT NULL,
    version   BIGINT NOT NULL,
    program   TEXT COLLATE "C" NOT NULL,
    published BIGINT NOT NULL,
    removed   BOOLEAN NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE conversations (
    key        TEXT COLLATE "C" PRIMARY KEY,
    generation BIGINT NOT NULL,
    agent      TEXT COLLATE "C" NOT NULL,
    flow       TEXT COLLATE "C" NOT NULL,
    last_run   TEXT COLLATE "C" NOT NULL
);

CREATE TABLE pairings (
    account     TEXT COLLATE "C" NOT NULL,
    sender      TEXT COLLATE "C" NOT NULL,
    code        TEXT COLLATE "C" NOT NULL,
    expires     BIGINT NOT NULL,
    approved    BIGINT NOT NULL,
    approved_by TEXT COLLATE "C" NOT NULL,
    reply_to    TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (account, sender)
);

CREATE TABLE bindings (
    account TEXT COLLATE "C" NOT NULL,
    scope   TEXT COLLATE "C" NOT NULL,
    id      TEXT COLLATE "C" NOT NULL,
    agent   TEXT COLLATE "C" NOT NULL,
    flow    TEXT COLLATE "C" NOT NULL,
    session TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (account, scope, id)
);

CREATE TABLE schedules (
    name       TEXT COLLATE "C" PRIMARY KEY,
    since      BIGINT NOT NULL,
    anchor     BIGINT NOT NULL,
    paused     TEXT COLLATE "C" NOT NULL,
    definition TEXT COLLATE "C" NOT NULL
);

CREATE TABLE ticks (
    schedule TEXT COLLATE "C" NOT NULL,
    at       BIGINT NOT NULL,
    manual   BOOLEAN NOT NULL,
    outcome  TEXT COLLATE "C" NOT NULL,
    run      TEXT COLLATE "C" NOT NULL,
    reason   TEXT COLLATE "C" NOT NULL,
    count    BIGINT NOT NULL,
    PRIMARY KEY (schedule, at, manual)
);

-- A process that uses the database. Deleting its row evicts it.
CREATE TABLE nodes (
    id      TEXT PRIMARY KEY, -- new at each start
    name    TEXT NOT NULL,
    serving BOOLEAN NOT NULL,
    renewed TIMESTAMPTZ NOT NULL,
    expires TIMESTAMPTZ NOT NULL,
    report  TEXT NOT NULL -- JSON
);
CREATE UNIQUE INDEX nodes_by_name ON nodes (name) WHERE serving;

-- Each transaction first increases its node's counter here. That fails once the node is evicted. It also shows
-- whether a commit succeeded, if the reply to the commit was lost.
CREATE TABLE writers (
    node    TEXT PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    commits BIGINT NOT NULL
);

-- Assignments: work that one node at a time does, such as a bot, the scheduler or a queue of runs.
CREATE TABLE duties (
    key      TEXT COLLATE "C" PRIMARY KEY,
    workflow TEXT NOT NULL, -- empty while there is nothing to do
    assignee TEXT NOT NULL, -- a node's id
    held     BOOLEAN NOT NULL, -- the assignee has begun
    home     TEXT NOT NULL, -- the name of the node that has a conversation's sessions
    changed  TIMESTAMPTZ NOT NULL
);
CREATE INDEX duties_active ON duties (assignee) WHERE workflow <> '';

CREATE TABLE files (
    folder  TEXT COLLATE "C" PRIMARY KEY,
    name    TEXT NOT NULL,
    saved   BIGINT NOT NULL,
    content BYTEA NOT NULL
);

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
