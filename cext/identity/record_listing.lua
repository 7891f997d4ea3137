-- Replaces a profile's listing, if it is still the one that the visit read.
-- Returns nil if it did, and otherwise the listing as it is: empty for a profile that is erased or gone.
-- A missing one counts as unchanged, since during a ring change the new owner may not have the copy yet.
-- ARGV: the listing as it was read, and as it is to be.
local first, second, erased, counters = unpack(redis.call("HMGET", KEYS[1], "b", "c", "x", "t"))
if erased or not counters then
  return ""
end
local held = first and #first == 64 and first .. (second or "") or first
if held and held ~= ARGV[1] then
  return held
end
if second or #ARGV[2] >= 64 then
  redis.call("HSET", KEYS[1], "b", ARGV[2]:sub(1, 64), "c", ARGV[2]:sub(65))
else
  redis.call("HSET", KEYS[1], "b", ARGV[2])
end
return false
