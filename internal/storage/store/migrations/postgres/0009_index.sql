-- The tables of ../sqlite, where they are described.

-- +goose Up
-- A node of an earlier release would not keep the totals.
-- +goose StatementBegin
DO $$ BEGIN
    IF EXISTS (SELECT FROM nodes WHERE serving AND expires > now()) THEN
        RAISE 'a node of an earlier release is still serving; stop all nodes, wait for the lease of any that crashed, and start again';
    END IF;
END $$;
-- +goose StatementEnd

ALTER TABLE runs ADD COLUMN is_indexed BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX runs_unindexed ON runs (ended, id) WHERE NOT is_indexed;
CREATE INDEX runs_by_arrival ON runs (arrival);

CREATE TABLE run_terms (
    arrival BIGINT PRIMARY KEY,
    terms   TSVECTOR NOT NULL
);
-- Every lookup reads the whole pending list, so it is kept short.
CREATE INDEX run_terms_inverted ON run_terms USING gin (terms) WITH (gin_pending_list_limit = 128);

CREATE TABLE usage_totals (
    span               BIGINT NOT NULL,
    start              BIGINT NOT NULL,
    person             TEXT COLLATE "C" NOT NULL,
    agent              TEXT COLLATE "C" NOT NULL,
    project            TEXT COLLATE "C" NOT NULL,
    runs               BIGINT NOT NULL,
    unpriced_runs      BIGINT NOT NULL,
    input_tokens       BIGINT NOT NULL,
    output_tokens      BIGINT NOT NULL,
    cached_tokens      BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    priced_tokens      BIGINT NOT NULL,
    cost               BIGINT NOT NULL,
    PRIMARY KEY (span, start, person, agent, project)
);

CREATE TABLE agent_spending (
    agent  TEXT COLLATE "C" NOT NULL,
    day    TEXT COLLATE "C" NOT NULL,
    node   TEXT COLLATE "C" NOT NULL,
    cost   BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (agent, day, node)
);
INSERT INTO agent_spending SELECT agent, day, '', greatest(-9e18, least(9e18, sum(cost))), greatest(-9e18, least(9e18, sum(tokens))) FROM spending GROUP BY agent, day;
DROP INDEX spending_of_agent;
