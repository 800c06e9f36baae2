-- Retention needs to know when a conversation last changed. Existing rows count from now.

-- +goose Up
ALTER TABLE conversations ADD COLUMN changed BIGINT NOT NULL DEFAULT 0;
UPDATE conversations SET changed = unixepoch() * 1000000;
