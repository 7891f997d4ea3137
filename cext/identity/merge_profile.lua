-- Merges a profile from its old owner into its new one, which has been getting every write since the move began.
-- A field that is already here is therefore at least as new, unless this node missed writes: then the copy has the
-- later last-seen time, and replaces everything. Running this twice changes nothing.
-- ARGV: milliseconds to live, then the fields and their values.

local function last_seen(counters)
  return counters and struct.unpack("<I6", counters) or 0
end

if redis.call("HEXISTS", KEYS[1], "x") == 1 then
  return 0
end
local command = "HSETNX"
for i = 2, #ARGV, 2 do
  if ARGV[i] == "t" and last_seen(ARGV[i + 1]) > last_seen(redis.call("HGET", KEYS[1], "t")) then
    command = "HSET"
  end
end
for i = 2, #ARGV, 2 do
  redis.call(command, KEYS[1], ARGV[i], ARGV[i + 1])
end
if redis.call("PTTL", KEYS[1]) < tonumber(ARGV[1]) then
  redis.call("PEXPIRE", KEYS[1], ARGV[1])
end
return 1
