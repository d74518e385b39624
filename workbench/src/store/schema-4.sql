-- From schema 3 to 4. The first two tokens are hashed, and their table dropped, in the same transaction.

-- A version with an author has these under its checksum too.
ALTER TABLE versions ADD COLUMN author TEXT NOT NULL DEFAULT '';
ALTER TABLE versions ADD COLUMN approver TEXT NOT NULL DEFAULT '';
ALTER TABLE versions ADD COLUMN edition INTEGER NOT NULL DEFAULT 1;
ALTER TABLE versions ADD COLUMN share TEXT NOT NULL DEFAULT 'null'; -- JSON
ALTER TABLE versions ADD COLUMN is_from_file INTEGER NOT NULL DEFAULT 0;

-- Every token of this folder starts with these eight digits, by which a browser finds the folder's drafts.
CREATE TABLE folder (key TEXT NOT NULL) STRICT;
INSERT INTO folder
SELECT coalesce((SELECT substr(token, 1, 8) FROM tokens WHERE role = 'editor'), lower(hex(randomblob(4))));

CREATE TABLE named_tokens (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL COLLATE NOCASE,
    role TEXT NOT NULL,
    created INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    revoked INTEGER,
    revoked_by TEXT
) STRICT;
CREATE UNIQUE INDEX one_token_for_each_name ON named_tokens (name) WHERE revoked IS NULL;

-- The changes that wait for approval.
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    author TEXT NOT NULL,
    change TEXT NOT NULL, -- JSON
    change_id TEXT,
    UNIQUE (name, author) ON CONFLICT REPLACE
) STRICT;

PRAGMA user_version = 4;
