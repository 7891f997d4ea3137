-- A day's decisions and accounts of one visitor, address or network. A decision's score is its time in seconds, and an
-- account's is the negated time of its latest. ARGV: the time, the most of each, and perhaps a decision and an account
-- to add. Returns the decisions of the last five minutes, hour and day, and then the accounts.
local key, now, most = KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2])
if ARGV[4] then
    redis.call("ZADD", key, ARGV[1], ARGV[3], "-" .. ARGV[1], ARGV[4])
elseif ARGV[3] then
    redis.call("ZADD", key, ARGV[1], ARGV[3])
end
local all, counts, decisions, accounts = redis.call("ZCARD", key), {}, 0, 0
for i, seconds in ipairs({300, 3600, 86400}) do
    if decisions + accounts < all then
        local since = string.format("%d", now - seconds)
        decisions = redis.call("ZCOUNT", key, "(" .. since, "+inf")
        accounts = decisions < all and redis.call("ZCOUNT", key, "-inf", "(-" .. since) or 0
    end
    counts[i], counts[i + 3] = math.min(decisions, most), math.min(accounts, most)
end
if ARGV[3] then
    if decisions + accounts < all then
        redis.call("ZREMRANGEBYSCORE", key, 86400 - now, now - 86400)
    end
    if decisions > most or accounts > most then
        -- The oldest of both kinds lie in the middle.
        redis.call("ZREMRANGEBYRANK", key, math.min(accounts, most), accounts + math.max(decisions - most, 0) - 1)
    end
    redis.call("EXPIRE", key, "86400")
end
return counts
