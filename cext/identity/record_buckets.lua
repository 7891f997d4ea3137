-- Replaces the two fields of a profile that name its buckets, if they still hold what the visit read.
-- Returns nil if it did, and otherwise those fields as they are: none for a profile that is erased or gone.
-- A missing field counts as unchanged, since during a ring change the new owner may not have the copy yet.
-- ARGV: `r` and `n` as they were read, then as they are to be.
local r, n, erased, activity = unpack(redis.call("HMGET", KEYS[1], "r", "n", "x", "t"))
if erased or not activity then
  return {}
end
if (r and r ~= ARGV[1]) or (n and n ~= ARGV[2]) then
  return {"r", r or "", "n", n or ""}
end
redis.call("HSET", KEYS[1], "r", ARGV[3], "n", ARGV[4])
return false
