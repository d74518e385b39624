-- Schema 1. A later release changes it only by a migration.

CREATE TABLE tokens (
    role TEXT PRIMARY KEY,
    token TEXT NOT NULL
) STRICT;

CREATE TABLE versions (
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    created INTEGER NOT NULL, -- seconds since 1970
    message TEXT NOT NULL,
    source TEXT NOT NULL,
    imports TEXT NOT NULL, -- JSON
    setup TEXT NOT NULL, -- JSON
    is_withdrawn INTEGER NOT NULL,
    PRIMARY KEY (name, number)
) STRICT;

CREATE TRIGGER versions_never_change BEFORE UPDATE ON versions
BEGIN SELECT RAISE(ABORT, 'versions are immutable'); END;

CREATE TRIGGER versions_never_go BEFORE DELETE ON versions
BEGIN SELECT RAISE(ABORT, 'versions are immutable'); END;

PRAGMA user_version = 1;
