-- Sets a relation's field in a profile, unless the profile is erased, gone or full.
-- ARGV: the field, its value, and how many relations fill the profile. The value's first byte is its marks.
local counters, erased, known = unpack(redis.call("HMGET", KEYS[1], "t", "x", ARGV[1]))
if erased or not counters or (known and ARGV[2]:byte() == 0) then
  return 0
end
local held = 0
for _, name in ipairs(redis.call("HKEYS", KEYS[1])) do
  held = held + (name:sub(1, 1) == "k" and 1 or 0)
end
return (known or held < tonumber(ARGV[3])) and redis.call("HSET", KEYS[1], ARGV[1], ARGV[2]) or 0
