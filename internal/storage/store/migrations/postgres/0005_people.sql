-- The tables of ../sqlite, where they are described.

-- +goose Up
CREATE TABLE people (
    name       TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    definition TEXT COLLATE "C" NOT NULL
);

ALTER TABLE runs ADD COLUMN group_chat TEXT COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX runs_of_group ON runs (group_chat, id) WHERE group_chat <> '';

CREATE TABLE group_members (
    person     TEXT COLLATE "C" NOT NULL,
    group_chat TEXT COLLATE "C" NOT NULL,
    seen       BIGINT NOT NULL,
    PRIMARY KEY (person, group_chat)
);

CREATE TABLE credentials (
    hash    TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    id      TEXT COLLATE "C" NOT NULL UNIQUE,
    kind    TEXT COLLATE "C" NOT NULL,
    person  TEXT COLLATE "C" NOT NULL,
    note    TEXT COLLATE "C" NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL,
    used    BIGINT NOT NULL
);

CREATE TABLE spending (
    person TEXT COLLATE "C" NOT NULL,
    day    TEXT COLLATE "C" NOT NULL,
    agent  TEXT COLLATE "C" NOT NULL,
    cost   BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (person, day, agent)
);
CREATE INDEX spending_of_agent ON spending (agent, day);

CREATE TABLE raises (
    account TEXT COLLATE "C" NOT NULL,
    day     TEXT COLLATE "C" NOT NULL,
    cost    BIGINT NOT NULL,
    tokens  BIGINT NOT NULL,
    PRIMARY KEY (account, day)
);

CREATE TABLE audit (
    id      TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    at      BIGINT NOT NULL,
    person  TEXT COLLATE "C" NOT NULL,
    action  TEXT COLLATE "C" NOT NULL,
    subject TEXT COLLATE "C" NOT NULL,
    detail  TEXT COLLATE "C" NOT NULL
);
