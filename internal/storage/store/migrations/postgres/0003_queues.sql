-- DBOS places the work. SQLite needs none of this, and has no migration with this number.

-- +goose Up
-- +goose StatementBegin
DO $$ BEGIN
    IF EXISTS (SELECT FROM nodes WHERE serving AND expires > now()) THEN
        RAISE 'a node of an earlier release is still serving; stop all nodes, wait for the lease of any that crashed, and start again';
    END IF;
END $$;
-- +goose StatementEnd

-- A queue of runs: a conversation, or a run that has none.
CREATE TABLE queues (
    key      TEXT COLLATE "C" PRIMARY KEY,
    version  BIGINT NOT NULL DEFAULT 0,  -- counts the runs and commands that its holder did not store itself
    workflow TEXT NOT NULL DEFAULT '',   -- empty while there is nothing to do
    target   TEXT NOT NULL DEFAULT '',   -- the workflow's DBOS queue
    parked   BOOLEAN NOT NULL DEFAULT FALSE, -- the trace says that no node listens to the target
    node     TEXT NOT NULL DEFAULT '',   -- the id of the node that runs the workflow
    home     TEXT NOT NULL DEFAULT '',   -- the name of the node that has its sessions and files
    wake     BIGINT,                     -- when a timeout or a retry is due
    changed  TIMESTAMPTZ NOT NULL DEFAULT now()
);
CREATE INDEX queues_active ON queues (workflow) WHERE workflow <> '';
CREATE INDEX queues_due ON queues (wake) WHERE wake IS NOT NULL;

INSERT INTO queues (key, home) SELECT substr(key, 6), home FROM duties WHERE key LIKE 'line %';
INSERT INTO queues (key, wake) SELECT DISTINCT line, 1 FROM runs WHERE ended = 0 ON CONFLICT (key) DO UPDATE SET wake = 1;
DROP TABLE duties;
DROP SCHEMA IF EXISTS errand_dbos CASCADE;

-- A cancel, an answer or another input for a run, from any node.
CREATE TABLE commands (
    id     TEXT COLLATE "C" PRIMARY KEY,
    queue  TEXT COLLATE "C" NOT NULL,
    body   TEXT NOT NULL,           -- JSON
    result TEXT NOT NULL DEFAULT '' -- JSON, once it has been applied or refused
);
CREATE INDEX commands_open ON commands (queue, id) WHERE result = '';

-- The node that holds a bot or the scheduler. Unlike an advisory lock, a row outlasts a broken connection,
-- and ends exactly when its node is evicted.
CREATE TABLE locks (
    name TEXT PRIMARY KEY,
    node TEXT NOT NULL REFERENCES nodes ON DELETE CASCADE
);

-- The answer so far, for the node that holds the run's bot.
CREATE UNLOGGED TABLE previews (
    run      TEXT COLLATE "C" PRIMARY KEY,
    text     TEXT NOT NULL,
    activity TEXT NOT NULL
);
