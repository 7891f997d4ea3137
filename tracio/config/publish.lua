-- Stores a sealed control document unless the node has one at least as new. Returns 1 if it did.
-- Bytes 5 to 24 are the revision, zero-padded, so text order is numeric order.
if redis.call("GETRANGE", KEYS[1], 4, 23) >= string.sub(ARGV[1], 5, 24) then
  return 0
end
redis.call("SET", KEYS[1], ARGV[1])
return 1
