-- Returns whether the stream KEYS[1] has the page ARGV[1], its first page's ID and time, and its last page's ID.
local first = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1]
if not first then
    return {0, '', '0', ''}
end
local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1]
local has_page = ARGV[1] == last[1] or ARGV[1] ~= '' and #redis.call('XRANGE', KEYS[1], ARGV[1], ARGV[1]) == 1
return {has_page and 1 or 0, first[1], first[2][2], last[1]}
