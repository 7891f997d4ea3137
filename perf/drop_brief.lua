-- Deletes those of one page of Redis's keys that expire within ARGV[2] seconds. Returns the cursor after ARGV[1].
local page = redis.call("SCAN", ARGV[1], "COUNT", 10000)
for _, key in ipairs(page[2]) do
  local left = redis.call("TTL", key)
  if left >= 0 and left <= tonumber(ARGV[2]) then
    redis.call("DEL", key)
  end
end
return page[1]
