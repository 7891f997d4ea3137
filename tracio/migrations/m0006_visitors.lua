-- Converts profiles, buckets and machines from format 1 to 2, and returns how many keys it changed.
-- Each begins with a deletion, which a Redis that is full allows.

local function varint(number)
  local text = ""
  while number >= 128 do
    text, number = text .. string.char(number % 128 + 128), math.floor(number / 128)
  end
  return text .. string.char(number)
end

local ZEROS = string.rep("\0", 64)

local function padded(text, size)
  return ((text or "") .. ZEROS):sub(1, size)
end

local function trimmed(text)
  local size = #text
  while text:byte(size) == 0 do
    size = size - 1
  end
  return text:sub(1, size)
end

local DIGITS = {}
for at = 1, 62 do
  DIGITS[("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"):byte(at)] = at - 1
end

local function packed_id(id)
  local parts = {}
  for at = 1, 17, 4 do
    local a, b, c, d = id:byte(at, at + 3)
    parts[#parts + 1] = DIGITS[a] + 64 * DIGITS[b] + 4096 * DIGITS[c] + 262144 * DIGITS[d]
  end
  return struct.pack("<I3I3I3I3I3", unpack(parts))
end

local function replace(key, command, ...)
  local life = redis.call("PTTL", key)
  redis.call("DEL", key)
  if command then
    redis.call(command, key, ...)
    redis.call("PEXPIRE", key, life > 0 and life or 86400000) -- it was caught between its write and its EXPIRE
  end
  return 1
end

-- Up to 0.1.0, a lineage's field listed its latest requests. They become a receipt's floor.
local function lineages_of(old, visits, fields)
  local text, count = "", 0
  for _, slot in ipairs({"0", "1", "2", "3"}) do
    local lineage, floor = old[slot], 0
    if lineage and #lineage >= 12 then
      local since = (visits - struct.unpack("<I4", lineage, 9)) % 4294967296
      local has_returned = #lineage ~= 12 and #lineage ~= 24
      text, count = text .. lineage:sub(1, 8) .. varint(2 * since + (has_returned and 1 or 0)), count + 1
      for at = 13, #lineage - 11, 12 do
        floor = math.max(floor, struct.unpack("<I6", lineage, at) + 1)
      end
      if floor > 0 then
        fields[#fields + 1], fields[#fields + 2] = "q" .. lineage:sub(2, 3) .. "\0\0\0\0", struct.pack("<I6", floor)
      end
    end
  end
  return string.char(count) .. text
end

local function counters_of(old, fields)
  local last_seen, renewed, crowd, visits, storages, confidence, last_return, returner =
    struct.unpack("<I6I6I6I4I2I2I4I4", padded(old.t, 34))
  local place, day, before, bursts = struct.unpack("<c4I4I4B", padded(old.a, 13))
  local text = struct.pack("<I6I2", last_seen, confidence) .. varint(visits) .. varint(storages)
    .. varint(math.max(last_seen - renewed, 0)) .. lineages_of(old, visits, fields) .. place .. string.char(bursts)
    .. varint(day) .. varint(before) .. varint(crowd) .. varint(last_return) .. varint(returner)
  for at = 35, #(old.t or "") - 4, 5 do
    text = text .. old.t:sub(at + 4, at + 4) .. old.t:sub(at, at + 3)
  end
  return trimmed(text)
end

-- Format 1 gave every visitor an entry in all three nested indexes.
local function listing_of(old)
  local history, networks = padded(old.r, 56), old.n or ""
  local sizes = string.char(2, 16 * #networks / 13 + (old.r and 3 or 0))
  return trimmed(sizes .. old.i:sub(22, 27) .. history:sub(1, 32) .. networks .. history:sub(33))
end

local function convert_profile(key)
  if redis.call("HEXISTS", key, "b") == 1 then
    return 0
  end
  local stored, old, fields = redis.call("HGETALL", key), {}, {}
  for at = 1, #stored, 2 do
    if #stored[at] == 1 and stored[at] ~= "x" then
      old[stored[at]] = stored[at + 1]
    else
      fields[#fields + 1], fields[#fields + 2] = stored[at], stored[at + 1]
    end
  end
  if not old.i then -- a tombstone, or what a late write left of a deleted profile
    local is_erased = redis.call("HEXISTS", key, "x") == 1
    return #stored > (is_erased and 2 or 0) and replace(key, is_erased and "HSET", "x", "1") or 0
  end
  local counters, listing, environment = counters_of(old, fields), listing_of(old), padded(old.e, 40)
  local new = {
    t = counters:sub(1, 64), u = #counters >= 64 and counters:sub(65),
    b = listing:sub(1, 64), c = #listing >= 64 and listing:sub(65),
    h = old.h, s = old.s, e = environment:sub(1, 8) .. environment:sub(39) .. environment:sub(9, 38),
  }
  for name, value in pairs(new) do
    if value then
      fields[#fields + 1], fields[#fields + 2] = name, value
    end
  end
  return replace(key, "HSET", unpack(fields))
end

-- It was a sorted set, in which `#` scored the count, negated, and the census's `@` its first second, negated.
local function convert_bucket(key)
  local members, list, count, since = redis.call("ZRANGE", key, 0, -1, "WITHSCORES"), "", 0, 0
  for at = 1, #members, 2 do
    local member, score = members[at], tonumber(members[at + 1])
    if #member == 20 then
      list, count = list .. packed_id(member) .. struct.pack("<I4", score) .. ZEROS:sub(1, 9), count - 1
    elseif member == "#" then
      count = count - score
    else
      since = math.floor(-score / 60)
    end
  end
  if key:sub(-16) == "0000000000000000" then -- Lua's numbers cannot hold both halves
    replace(key, "SET", string.format("%.0f", since * 4294967296))
    return redis.call("INCRBY", key, math.max(count, 0)) and 1
  end
  if count > 0 then
    list = string.rep("\255", 15) .. struct.pack("<I4I4", 0, count) .. ZEROS:sub(1, 5) .. list
  end
  return replace(key, list ~= "" and "SET", list)
end

-- It was a hash of the same records, by visitor.
local function convert_machines(key)
  local fields, records = redis.call("HGETALL", key), {}
  for at = 1, #fields, 2 do
    records[#records + 1] = packed_id(fields[at]) .. padded(fields[at + 1], 44)
  end
  table.sort(records, function(one, other) return struct.unpack("<I4", one, 16) < struct.unpack("<I4", other, 16) end)
  return replace(key, "SET", table.concat(records))
end

local changed = 0
for _, key in ipairs(KEYS) do
  local kind = key:sub(2, 2)
  local form = kind == "p" and kind or kind .. " " .. redis.call("TYPE", key).ok
  if form == "p" then
    changed = changed + convert_profile(key)
  elseif form == "b zset" then
    changed = changed + convert_bucket(key)
  elseif form == "m hash" then
    changed = changed + convert_machines(key)
  elseif form == "v list" then -- a decision then reads the event itself
    changed = changed + replace(key)
  end
end
return changed
