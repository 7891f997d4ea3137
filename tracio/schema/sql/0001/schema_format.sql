{# Every release reads this, and refuses a higher format than it knows. #}
CREATE TABLE IF NOT EXISTS schema_format (format UInt32) ENGINE = MergeTree ORDER BY format
