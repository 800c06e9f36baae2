-- People, their credentials and their spending, and the audit log.

-- +goose Up
-- Those who are not in the config. The person column of runs may now hold a name too.
CREATE TABLE people (
    name       TEXT NOT NULL PRIMARY KEY,
    definition TEXT NOT NULL -- JSON
) WITHOUT ROWID;

-- The group chat that a run came from, or empty. Earlier runs stay with their own person.
ALTER TABLE runs ADD COLUMN group_chat TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_of_group ON runs (group_chat, id) WHERE group_chat <> '';

-- When a sender last wrote in a group chat.
CREATE TABLE group_members (
    person     TEXT   NOT NULL,
    group_chat TEXT   NOT NULL,
    seen       BIGINT NOT NULL,
    PRIMARY KEY (person, group_chat)
) WITHOUT ROWID;

-- A token, a browser's session or a sign-in link. The secret itself is not stored.
CREATE TABLE credentials (
    hash    TEXT   NOT NULL PRIMARY KEY,
    id      TEXT   NOT NULL UNIQUE,
    kind    TEXT   NOT NULL,
    person  TEXT   NOT NULL,
    note    TEXT   NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL, -- 0 for never
    used    BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE spending (
    person TEXT   NOT NULL,
    day    TEXT   NOT NULL, -- as 2026-12-31, in the config's zone
    agent  TEXT   NOT NULL,
    cost   BIGINT NOT NULL, -- in billionths of a USD
    tokens BIGINT NOT NULL,
    PRIMARY KEY (person, day, agent)
) WITHOUT ROWID;
CREATE INDEX spending_of_agent ON spending (agent, day);

-- What an owner has added to a budget on a day.
CREATE TABLE raises (
    account TEXT   NOT NULL,
    day     TEXT   NOT NULL,
    cost    BIGINT NOT NULL,
    tokens  BIGINT NOT NULL,
    PRIMARY KEY (account, day)
) WITHOUT ROWID;

CREATE TABLE audit (
    id      TEXT   NOT NULL PRIMARY KEY, -- sorts by time
    at      BIGINT NOT NULL,
    person  TEXT   NOT NULL,
    action  TEXT   NOT NULL,
    subject TEXT   NOT NULL,
    detail  TEXT   NOT NULL
) WITHOUT ROWID;
