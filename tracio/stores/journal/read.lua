-- Returns the last one's ID and then the pages that follow the page ARGV[1] ('' for the start) in the stream KEYS[1],
-- until they pass ARGV[2] bytes or ARGV[3] pages. Returns nothing if that page is gone.
local last, found, bytes = ARGV[1], {''}, 0
if last ~= '' and #redis.call('XRANGE', KEYS[1], last, last) == 0 then
    return false
end
repeat
    local pages = redis.call('XRANGE', KEYS[1], last == '' and '-' or '(' .. last, '+', 'COUNT', 4)
    for _, page in ipairs(pages) do
        last, found[#found + 1] = page[1], page[2][4] or ''
        bytes = bytes + #found[#found]
    end
until #pages == 0 or bytes >= tonumber(ARGV[2]) or #found > tonumber(ARGV[3])
found[1] = last
return found
