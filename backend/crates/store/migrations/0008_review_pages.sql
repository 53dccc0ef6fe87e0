-- When the review was dismissed. It can be restored until it expires.
ALTER TABLE reviews ADD COLUMN dismissed TEXT;

CREATE INDEX waiting_reviews ON reviews (created, id) WHERE dismissed IS NULL;
CREATE INDEX dismissed_reviews ON reviews (dismissed, id) WHERE dismissed IS NOT NULL;
