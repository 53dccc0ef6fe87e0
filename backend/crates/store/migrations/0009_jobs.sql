CREATE INDEX jobs_by_age ON jobs (created, id);
CREATE INDEX jobs_by_kind ON jobs (kind, created, id);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX jobs_by_title ON jobs (title);
CREATE INDEX job_datasets_by_dataset ON job_datasets (dataset);

-- When a job that an outage paused is queued again, and how many outages in a row it has met.
ALTER TABLE jobs ADD COLUMN resumes_at TEXT;
ALTER TABLE jobs ADD COLUMN outages BIGINT NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_resumption ON jobs (resumes_at) WHERE resumes_at IS NOT NULL;

-- The digest of the inputs that its checkpoints were made from.
ALTER TABLE jobs ADD COLUMN inputs_sha256 TEXT;

-- 1 if its folders are the library's. Earlier jobs could name any, and go on with the ones that they named.
ALTER TABLE jobs ADD COLUMN confined BIGINT NOT NULL DEFAULT 0;

-- The dataset's mapping at launch. Earlier jobs kept only that of their first dataset.
ALTER TABLE job_datasets ADD COLUMN mapping TEXT;

-- The names of detectors that commands and imports are making. A hold lapses unless it is renewed.
CREATE TABLE name_holds (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    held_until TEXT NOT NULL
);

-- One row, so that two changes of state cannot deadlock.
CREATE TABLE job_counts (
    queued BIGINT NOT NULL,
    running BIGINT NOT NULL,
    paused BIGINT NOT NULL,
    cancelled BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    finished BIGINT NOT NULL
);
INSERT INTO job_counts VALUES (
    (SELECT COUNT(*) FROM jobs WHERE state = 'queued'),
    (SELECT COUNT(*) FROM jobs WHERE state = 'running'),
    (SELECT COUNT(*) FROM jobs WHERE state = 'paused'),
    (SELECT COUNT(*) FROM jobs WHERE state = 'cancelled'),
    (SELECT COUNT(*) FROM jobs WHERE state = 'failed'),
    (SELECT COUNT(*) FROM jobs WHERE state = 'finished')
);
