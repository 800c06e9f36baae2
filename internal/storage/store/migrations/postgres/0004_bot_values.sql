-- +goose Up
-- Small values that a channel's adapter keeps for a short time.
CREATE TABLE bot_values (
    key     TEXT COLLATE "C" PRIMARY KEY, -- starts with the bot's account
    value   TEXT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX bot_values_expires ON bot_values (expires);
