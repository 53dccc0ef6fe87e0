-- The rate limits that all servers share. A client without a row has its whole allowance.
CREATE TABLE allowances (
    -- Of the limit's name and the client's address.
    key_sha256 TEXT PRIMARY KEY,
    -- When all that was spent will have come back, in microseconds since 1970.
    whole_at BIGINT NOT NULL
);
