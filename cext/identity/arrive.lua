-- Puts an arrival before the network's earlier ones, and returns them all.
-- ARGV: the arrival, the bytes to keep, seconds to live.
local all = string.sub(ARGV[1] .. (redis.call("GET", KEYS[1]) or ""), 1, ARGV[2])
redis.call("SET", KEYS[1], all, "EX", ARGV[3])
return all
