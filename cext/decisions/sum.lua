-- As count.lua with one window, for members that are "+", six bytes and an amount. Returns their sum, as text.
-- So as not to read them all, it keeps a member "=SIZE SUM" with the score 0. A merge or an erasure changes the size,
-- and the sum is then worked out again. So it is after the loss of an amount that has swallowed the others' digits.
local key, most = KEYS[1], tonumber(ARGV[5])
local size, noted, sum, largest = redis.call("ZCARD", key), nil, 0, 0

local function drop(member)
    local amount = tonumber(member:sub(8))
    sum, largest = sum - amount, math.max(largest, math.abs(amount))
end

local is_known = size == 0
if size > 0 then
    local going, notes = redis.call("ZRANGEBYSCORE", key, 0, ARGV[6]), 0
    for _, member in ipairs(going) do
        if member:sub(1, 1) == "=" then
            noted, sum = member:match("=(%S+) (%S+)")
            notes, sum = notes + 1, tonumber(sum)
        else
            drop(member)
        end
    end
    is_known = notes == 1 and tonumber(noted) == size - 1
    size = size - redis.call("ZREMRANGEBYSCORE", key, 0, ARGV[6])
end
local was_empty = size == 0 and 1 or 0
local adds = ARGV[1] ~= "" and (size > 0 or ARGV[3] == "1")
if adds and redis.call("ZADD", key, "GT", ARGV[2], ARGV[1]) == 1 then
    size, sum = size + 1, sum + tonumber(ARGV[1]:sub(8))
end
while size > most do
    drop(redis.call("ZPOPMIN", key)[1])
    size = size - 1
end
if not is_known or size < 2 or largest > 1000 * math.abs(sum) then
    sum = 0
    for _, member in ipairs(size > 0 and redis.call("ZRANGE", key, 0, -1) or {}) do
        sum = sum + tonumber(member:sub(8))
    end
end
local text = string.format("%.17g", sum)
if size > 1 then
    redis.call("ZADD", key, 0, "=" .. size .. " " .. text)
end
if adds then
    redis.call("PEXPIRE", key, ARGV[4])
end
return {was_empty, text}
