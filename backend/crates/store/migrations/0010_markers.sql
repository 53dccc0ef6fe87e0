-- What ties this database to things outside it: the file store that is its own, and the restore that filled it.
CREATE TABLE markers (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
