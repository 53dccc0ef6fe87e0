-- A row that names no role gets the lesser one. Only a new column can have a new default in both databases.
ALTER TABLE members RENAME COLUMN role TO old_role;
ALTER TABLE members ADD COLUMN role TEXT NOT NULL DEFAULT 'member';
UPDATE members SET role = old_role;
ALTER TABLE members DROP COLUMN old_role;

-- A session holds the number that it began under, so adding one ends all of a member's sessions.
ALTER TABLE members ADD COLUMN session_generation BIGINT NOT NULL DEFAULT 0;

-- Nobody knows who made the old invitations, or whether that person still may invite. So they end here.
DROP TABLE invitations;
CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    secret_sha256 TEXT NOT NULL UNIQUE,
    invitee TEXT,
    -- Null for a set-up link, which works only while there is no account.
    created_by TEXT REFERENCES members (name),
    expires TEXT NOT NULL
);

CREATE TABLE password_resets (
    member TEXT PRIMARY KEY REFERENCES members (name),
    secret_sha256 TEXT NOT NULL UNIQUE,
    -- An administrator's name, or who ran the command.
    created_by TEXT NOT NULL,
    expires TEXT NOT NULL
);

CREATE TABLE audit_log (
    -- Sorts as time does.
    id TEXT PRIMARY KEY,
    created TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL
);
CREATE INDEX audit_log_by_action ON audit_log (action, id);
