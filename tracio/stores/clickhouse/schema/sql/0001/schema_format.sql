{# Every release reads this, and refuses a higher format than it knows. #}
CREATE TABLE IF NOT EXISTS {{ name }} (format UInt32) ENGINE = {{ engine("MergeTree") }} ORDER BY format
