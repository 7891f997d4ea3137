-- Marks an event as used, or adds the answer to one's own mark. Returns the mark that was there first, if one was.
-- A score is the event's time. A mark is 4 bytes for the event, 8 for the caller, and perhaps the answer.
-- ARGV: the event's time, the mark, the oldest time to keep, and the key's life in milliseconds.
local key, mark, found = KEYS[1], ARGV[2], nil
for _, other in ipairs(redis.call("ZRANGEBYSCORE", key, ARGV[1], ARGV[1])) do
    if other:sub(1, 4) == mark:sub(1, 4) and (not found or #other > #found) then
        found = other
    end
end
if found and (#mark == 12 or found ~= mark:sub(1, 12)) then
    return found
end
redis.call("ZADD", key, ARGV[1], mark)
redis.call("ZREMRANGEBYSCORE", key, "-inf", ARGV[3])
redis.call("PEXPIRE", key, ARGV[4])
