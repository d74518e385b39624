-- From schema 1 to 2. The checksums are filled in before the trigger is made again.

DROP TRIGGER versions_never_change;

-- The SHA-256 of the columns of schema 1.
ALTER TABLE versions ADD COLUMN checksum TEXT NOT NULL DEFAULT '';

-- What its author called the request that made it, to ask after that if the answer is lost.
ALTER TABLE versions ADD COLUMN change_id TEXT;
CREATE UNIQUE INDEX versions_by_change_id ON versions (change_id);

PRAGMA user_version = 2;
