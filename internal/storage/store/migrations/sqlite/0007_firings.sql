-- +goose Up
-- The history of each trigger: its events, and what came of them.
CREATE TABLE firings (
    name    TEXT NOT NULL, -- the trigger's
    outcome TEXT NOT NULL,
    id      TEXT NOT NULL, -- sorts by time
    at      BIGINT NOT NULL,
    event   TEXT NOT NULL,
    run     TEXT NOT NULL,
    reason  TEXT NOT NULL,
    PRIMARY KEY (name, outcome, id)
) WITHOUT ROWID;
