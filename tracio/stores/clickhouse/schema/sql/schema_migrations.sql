CREATE TABLE IF NOT EXISTS {{ name }} (number UInt32) ENGINE = {{ engine("MergeTree") }} ORDER BY number
