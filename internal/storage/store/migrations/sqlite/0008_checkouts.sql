-- +goose Up
-- What somebody picked with /project.
ALTER TABLE conversations ADD COLUMN project TEXT NOT NULL DEFAULT '';

CREATE TABLE checkouts (
    id      TEXT NOT NULL PRIMARY KEY,
    version BIGINT NOT NULL,
    used    BIGINT NOT NULL,
    body    TEXT NOT NULL -- JSON
);

-- The git objects that are new in each snapshot of a checkout.
CREATE TABLE checkout_packs (
    checkout TEXT NOT NULL,
    version  BIGINT NOT NULL,
    snapshot TEXT NOT NULL,
    content  BLOB NOT NULL,
    PRIMARY KEY (checkout, version)
);
