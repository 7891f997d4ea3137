-- Adds to a visitor's index of relations. A full one keeps the oldest that decisions count, so none can be pushed out.
-- ARGV: the member, its score, the most members, and seconds to live.
if redis.call("ZADD", KEYS[1], "NX", ARGV[2], ARGV[1]) == 1 then
  redis.call("ZREMRANGEBYRANK", KEYS[1], ARGV[3], -1)
end
return redis.call("EXPIRE", KEYS[1], ARGV[4])
