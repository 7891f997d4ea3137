-- Marks an event as used. Returns the fullest mark that it had, if any; an empty one if its mark may have been dropped.
-- A score is the event's time. A mark is 4 bytes for the event, 8 for the caller, and perhaps the outcome.
-- The empty member has the time of the latest event whose mark was dropped, so it is always the first.
-- ARGV: the event's time, the mark, the most marks, and the key's life in milliseconds.
local key, at, mark = KEYS[1], ARGV[1], ARGV[2]
local size, found = redis.call("ZCARD", key), nil
if size > 0 then
    for _, other in ipairs(redis.call("ZRANGEBYSCORE", key, at, at)) do
        if other:sub(1, 4) == mark:sub(1, 4) and (not found or #other > #found) then
            found = other
        end
    end
    if found and #mark == 12 then
        return found
    end
    if size >= tonumber(ARGV[3]) and not found and tonumber(redis.call("ZSCORE", key, "") or -1) >= tonumber(at) then
        return ""
    end
end
if found == mark:sub(1, 12) then
    size = size - redis.call("ZREM", key, found)
end
redis.call("ZADD", key, at, mark)
if size > tonumber(ARGV[3]) then
    local dropped = redis.call("ZPOPMIN", key, size + 1 - ARGV[3])
    redis.call("ZADD", key, dropped[#dropped], "")
end
if #mark == 12 or not found then
    redis.call("PEXPIRE", key, ARGV[4])
end
