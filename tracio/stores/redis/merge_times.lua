-- Merges into a sorted set whose scores are times, some of them negated. The later time holds, and the longer life.
-- ARGV: the time to live in milliseconds, then scores and members in turn.
for i = 2, #ARGV, 2 do
    redis.call("ZADD", KEYS[1], tonumber(ARGV[i]) < 0 and "LT" or "GT", ARGV[i], ARGV[i + 1])
end
if redis.call("PTTL", KEYS[1]) < tonumber(ARGV[1]) then
    redis.call("PEXPIRE", KEYS[1], ARGV[1])
end
