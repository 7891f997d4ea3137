-- Adds a member to one side of the confirmed pairs, or to an account's trusted storages. A score is an event's time.
-- ARGV: the member, its time, the oldest time that counts, the most members, the key's least life in milliseconds or 0,
-- and perhaps how many others there must be. Then it returns how many others there are, and whether it was there.
local key, member, oldest = KEYS[1], ARGV[1], ARGV[3]
local members, reply = redis.call("ZCOUNT", key, oldest, "+inf"), nil
if ARGV[6] then
    local score = members > 0 and redis.call("ZSCORE", key, member)
    local had = score and tonumber(score) >= tonumber(oldest) and 1 or 0
    reply = {members - had, had}
    if members - had ~= tonumber(ARGV[6]) then
        return reply
    end
end
if redis.call("ZADD", key, "GT", ARGV[2], member) == 1 and members > 0 then
    redis.call("ZREMRANGEBYSCORE", key, "-inf", "(" .. oldest)
    if members >= tonumber(ARGV[4]) then
        redis.call("ZREMRANGEBYRANK", key, 0, -1 - ARGV[4])
    end
end
if ARGV[5] ~= "0" and (members == 0 or redis.call("PTTL", key) < tonumber(ARGV[5])) then
    redis.call("PEXPIRE", key, ARGV[5])
end
return reply
