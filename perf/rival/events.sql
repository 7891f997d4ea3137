CREATE TABLE go_events (
    visitor_id FixedString(20), timestamp UInt64, nonce UInt64, found UInt8, confidence Float32,
    hardware UInt64, software UInt64, environment UInt64, ip_address String, user_agent String, url String
)
ENGINE = MergeTree ORDER BY (visitor_id, timestamp)
