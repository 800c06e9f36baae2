-- A conversation keeps its earlier sessions, and the settings that people chose for its agents.

-- +goose Up
ALTER TABLE conversations ADD COLUMN highest_generation BIGINT NOT NULL DEFAULT 0; -- as of the last resume
ALTER TABLE conversations ADD COLUMN settings TEXT NOT NULL DEFAULT '{}'; -- JSON, by agent

-- These are set when a turn of a conversation ends.
ALTER TABLE sessions ADD COLUMN conversation TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN generation BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN agent TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN project TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN title TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN used BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN turns BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN unpriced_turns BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN cost BIGINT NOT NULL DEFAULT 0; -- in billionths of a USD
ALTER TABLE sessions ADD COLUMN context_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN context_size BIGINT NOT NULL DEFAULT 0;

-- What a session offers, as JSON. The key is a session's, or stands for the next new session of an agent.
CREATE TABLE controls (
    key  TEXT COLLATE "C" PRIMARY KEY,
    body TEXT NOT NULL
);
