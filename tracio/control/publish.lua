-- Stores a sealed control document unless the node has one at least as new. Returns 1 if it did.
-- It starts with 4 digits of its format and 20 of its revision, so text order is numeric order.
local function rank(sealed)
  return sealed:sub(5, 24) .. sealed:sub(1, 4)
end
if rank(redis.call("GETRANGE", KEYS[1], 0, 23)) >= rank(ARGV[1]) then
  return 0
end
redis.call("SET", KEYS[1], ARGV[1])
return 1
