-- Appends a page to the stream KEYS[1], and returns its ID: the count of all entries ever appended, and a nonce.
-- ARGV: the ID that must be the last ('' for none, '*' for any), the page's count, the nonce, the time, the page.
local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
local last_id = last and last[1] or ''
if ARGV[1] ~= '*' and ARGV[1] ~= last_id then
    return false
end
if not last then
    redis.call('DEL', KEYS[1]) -- a stream that was trimmed to nothing still refuses low IDs
end
local id = string.format('%d-%s', (tonumber(last_id:match('^%d+')) or 0) + ARGV[2], ARGV[3])
return redis.call('XADD', KEYS[1], id, 'at', ARGV[4], 'entries', ARGV[5])
