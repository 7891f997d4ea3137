-- Marks one of two twin storages as due to leave the profile, unless the other is, or the profile is erased or gone.
-- ARGV: four bytes of each one's lineage, the profile's count of visits, and how many marks to keep.
local counters, erased, other = unpack(redis.call("HMGET", KEYS[1], "t", "x", "l" .. ARGV[2]))
if erased or other or not counters or redis.call("HSETNX", KEYS[1], "l" .. ARGV[1], ARGV[3]) == 0 then
  return 0
end
local fields, held, oldest = redis.call("HGETALL", KEYS[1]), 0, nil
for at = 1, #fields, 2 do
  if fields[at]:sub(1, 1) == "l" then
    held = held + 1
    oldest = (not oldest or tonumber(fields[at + 1]) < tonumber(fields[oldest + 1])) and at or oldest
  end
end
return held > tonumber(ARGV[4]) and redis.call("HDEL", KEYS[1], fields[oldest]) or 0
