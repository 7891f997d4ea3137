-- Sets the key to ARGV[2] if it holds ARGV[1], which is empty for a key that is absent. Returns 1 if it did.
if (redis.call("GET", KEYS[1]) or "") ~= ARGV[1] then
    return 0
end
redis.call("SET", KEYS[1], ARGV[2])
return 1
