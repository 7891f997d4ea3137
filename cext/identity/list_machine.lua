-- Lists a visitor's computer at an address. Those not seen for long go, and in a full hash the oldest.
-- ARGV: the visitor, the computer, which begins with its time in seconds, the most computers, and seconds to live.
redis.call("HSET", KEYS[1], ARGV[1], ARGV[2])
local fields, now, held, oldest, oldest_time = redis.call("HGETALL", KEYS[1]), struct.unpack("<I4", ARGV[2]), 0
for at = 1, #fields, 2 do
  local time = struct.unpack("<I4", fields[at + 1])
  if now - time > tonumber(ARGV[4]) then
    redis.call("HDEL", KEYS[1], fields[at])
  else
    held = held + 1
    if not oldest or time < oldest_time then
      oldest, oldest_time = fields[at], time
    end
  end
end
if held > tonumber(ARGV[3]) then
  redis.call("HDEL", KEYS[1], oldest)
end
return redis.call("EXPIRE", KEYS[1], ARGV[4])
