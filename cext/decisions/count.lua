-- A counter's members under one key. A score is the time of the member's latest decision.
-- ARGV: a member to add or "", its time, whether it may make the key, the key's life in milliseconds, the most members,
-- and the start of each window, the earliest first. Returns whether the key was empty, and each window's members.
local key, most = KEYS[1], tonumber(ARGV[5])
local size = redis.call("ZCARD", key)
if size > 0 then
    size = size - redis.call("ZREMRANGEBYSCORE", key, "-inf", ARGV[6])
end
local reply = {size == 0 and 1 or 0}
if ARGV[1] ~= "" and (size > 0 or ARGV[3] == "1") then
    size = size + redis.call("ZADD", key, "GT", ARGV[2], ARGV[1])
    redis.call("PEXPIRE", key, ARGV[4])
end
if size > most then
    size = size - redis.call("ZREMRANGEBYRANK", key, 0, size - most - 1)
end
reply[2] = size
for i = 7, #ARGV do
    reply[i - 4] = size > 0 and redis.call("ZCOUNT", key, "(" .. ARGV[i], "+inf") or 0
end
return reply
