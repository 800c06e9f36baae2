-- Ended runs are indexed in the background: their words for search, and their usage in totals.

-- +goose Up
ALTER TABLE runs ADD COLUMN is_indexed BOOLEAN NOT NULL DEFAULT FALSE;

-- One index finds both the unfinished runs and those that wait to be indexed, so a turn writes no more pages.
DROP INDEX runs_unfinished;
CREATE INDEX runs_unindexed ON runs (ended, id) WHERE ended = 0 OR NOT is_indexed;

-- The terms of each run, under the run's rowid. VACUUM keeps the rowids of a table that has an index.
CREATE VIRTUAL TABLE run_terms USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '_'");
INSERT INTO run_terms (run_terms, rank) VALUES ('pgsz', 1980);

-- The usage of the indexed runs that were received in a period. Each run is in one period of each span.
CREATE TABLE usage_totals (
    span               BIGINT NOT NULL, -- in seconds
    start              BIGINT NOT NULL, -- in seconds since 1970, a multiple of span
    person             TEXT   NOT NULL, -- as in runs
    agent              TEXT   NOT NULL,
    project            TEXT   NOT NULL,
    runs               BIGINT NOT NULL,
    unpriced_runs      BIGINT NOT NULL,
    input_tokens       BIGINT NOT NULL,
    output_tokens      BIGINT NOT NULL,
    cached_tokens      BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    priced_tokens      BIGINT NOT NULL,
    cost               BIGINT NOT NULL, -- in billionths of a USD
    PRIMARY KEY (span, start, person, agent, project)
) WITHOUT ROWID;

-- What everyone has spent with an agent. Each node adds to its own row, so that nodes do not wait for each other.
CREATE TABLE agent_spending (
    agent  TEXT   NOT NULL,
    day    TEXT   NOT NULL,
    node   TEXT   NOT NULL, -- empty on one machine
    cost   BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (agent, day, node)
) WITHOUT ROWID;
INSERT INTO agent_spending SELECT agent, day, '', CAST(total(cost) AS BIGINT), CAST(total(tokens) AS BIGINT) FROM spending GROUP BY agent, day;
DROP INDEX spending_of_agent;
