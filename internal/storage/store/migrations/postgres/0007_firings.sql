-- +goose Up
-- The history of each trigger: its events, and what came of them.
CREATE TABLE firings (
    name    TEXT COLLATE "C" NOT NULL, -- the trigger's
    outcome TEXT COLLATE "C" NOT NULL,
    id      TEXT COLLATE "C" NOT NULL, -- sorts by time
    at      BIGINT NOT NULL,
    event   TEXT NOT NULL,
    run     TEXT NOT NULL,
    reason  TEXT NOT NULL,
    PRIMARY KEY (name, outcome, id)
);
