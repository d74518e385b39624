-- From schema 2 to 3.

-- The files of the models that versions name, each once.
CREATE TABLE model_parts (
    checksum TEXT NOT NULL,
    number INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (checksum, number)
) STRICT;

PRAGMA user_version = 3;
