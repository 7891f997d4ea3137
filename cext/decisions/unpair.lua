-- Removes one side of a pair, unless a later event has confirmed it. ARGV: the member, and a time.
local score = redis.call("ZSCORE", KEYS[1], ARGV[1])
if score and tonumber(score) <= tonumber(ARGV[2]) then
    redis.call("ZREM", KEYS[1], ARGV[1])
end
