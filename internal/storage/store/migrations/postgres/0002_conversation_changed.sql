-- Retention needs to know when a conversation last changed. Existing rows count from now.

-- +goose Up
ALTER TABLE conversations ADD COLUMN changed BIGINT NOT NULL DEFAULT (extract(epoch FROM now()) * 1000000)::bigint;
