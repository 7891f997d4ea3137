-- Counts one side of the confirmed pairs, and perhaps adds one, in a single step. A score is the confirming event's time.
-- ARGV: the member, and the oldest time that counts. To add it: its time, the key's least life in milliseconds, the most
-- members, and perhaps how many others there must be. Returns how many others there are, and whether it was there.
local key, member, oldest = KEYS[1], ARGV[1], ARGV[2]
local score = redis.call("ZSCORE", key, member)
local had = score and tonumber(score) >= tonumber(oldest) and 1 or 0
local others = redis.call("ZCOUNT", key, oldest, "+inf") - had
if ARGV[3] and (not ARGV[6] or others == tonumber(ARGV[6])) then
    if redis.call("ZADD", key, "GT", ARGV[3], member) == 1 then
        redis.call("ZREMRANGEBYSCORE", key, "-inf", "(" .. oldest)
        if others >= tonumber(ARGV[5]) then
            redis.call("ZREMRANGEBYRANK", key, 0, -1 - ARGV[5])
        end
    end
    if redis.call("PTTL", key) < tonumber(ARGV[4]) then
        redis.call("PEXPIRE", key, ARGV[4])
    end
end
return {others, had}
