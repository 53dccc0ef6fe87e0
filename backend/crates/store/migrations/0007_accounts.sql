-- A row that names no role gets the lesser one. Only a new column can have a new default in both databases.
ALTER TABLE members RENAME COLUMN role TO old_role;
ALTER TABLE members ADD COLUMN role TEXT NOT NULL DEFAULT 'member';
UPDATE members SET role = old_role;
ALTER TABLE members DROP COLUMN old_role;

-- A session holds the number that it began under, so adding one ends all of a member's sessions.
ALTER TABLE members ADD COLUMN session_generation BIGINT NOT NULL DEFAULT 0;

CREATE TABLE old_invitations AS SELECT * FROM invitations;
DROP TABLE invitations;
CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    secret_sha256 TEXT NOT NULL UNIQUE,
    invitee TEXT,
    -- Empty if the maker is unknown. Null for a set-up link, which works only while there is no account.
    created_by TEXT,
    expires TEXT NOT NULL
);
-- An old invitation names no maker, so it is kept only if nobody has been removed. Set-up links made administrators.
INSERT INTO invitations (id, secret_sha256, created_by, expires)
SELECT substr(secret_sha256, 1, 12), secret_sha256, CASE WHEN role = 'member' THEN '' END, expires
FROM old_invitations WHERE NOT EXISTS (SELECT 1 FROM members WHERE role = 'removed');
DROP TABLE old_invitations;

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
