-- Overwrites a stretch of a string with zeros, if the string still holds it.
-- ARGV: the stretch.
local at = string.find(redis.call("GET", KEYS[1]) or "", ARGV[1], 1, true)
return at and redis.call("SETRANGE", KEYS[1], at - 1, ("\0"):rep(#ARGV[1]))
