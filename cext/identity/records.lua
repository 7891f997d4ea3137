-- Changes a list of visitors: see records.pyx. Each visitor keeps its latest record, and expired records go.
-- ARGV: a record's size, how many to keep, how many pinned ones to keep, seconds to live, the change to the count,
-- a visitor to remove, a record to add, and another node's copy to put first. The last three may be empty.
local size, kept, pinned, life = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local is_counted, added, stored = pinned > 0, ARGV[7], redis.call("GET", KEYS[1])
local now = added ~= "" and struct.unpack("<I4", added, 16)

-- Most often a list has room for a new visitor, and nothing else to change.
if stored and ARGV[5] == "1" and stored:byte() ~= 255 and #stored < size * (is_counted and added:byte(20) == 1 and pinned or kept)
  and now - struct.unpack("<I4", stored, 16) <= life and not stored:find(added:sub(1, 15), 1, true) then
  return redis.call("SET", KEYS[1], stored .. added, "EX", ARGV[4])
end

-- The records, the count, and when the expiry was last pushed back.
local function parts_of(list)
  if list:byte() ~= 255 then
    return list, #list / size
  end
  local renewed, unlisted = struct.unpack("<I4i4", list, 16)
  return list:sub(size + 1), #list / size - 1 + unlisted, renewed
end

local held, count, renewed = parts_of(stored or "")
local copy, copy_count, copy_renewed = parts_of(ARGV[8])
local all, seen, list, listed = copy .. held .. added, {[ARGV[6]] = true}, "", 0
for at = #all - size + 1, 1, -size do
  local visitor, time, mark = struct.unpack("<c15I4B", all, at)
  if not seen[visitor] and not (now and now - time > life) then
    seen[visitor] = true
    pinned = mark == 1 and pinned - 1 or pinned
    if listed < kept or mark == 1 and pinned >= 0 then
      list, listed = all:sub(at, at + size - 1) .. list, listed + 1
    end
  end
end

-- The copy's count includes what this node has counted so far.
local unlisted = is_counted and math.max(math.max(count, copy_count) + ARGV[5], 0) - listed or 0
if unlisted ~= 0 then
  local head = ("\255"):rep(15) .. struct.pack("<I4i4", now or renewed or copy_renewed or 0, unlisted)
  list = head .. ("\0"):rep(size - #head) .. list
end
if list == "" then
  return redis.call("DEL", KEYS[1])
elseif stored and not now then
  return redis.call("SET", KEYS[1], list, "KEEPTTL")
end
return redis.call("SET", KEYS[1], list, "EX", ARGV[4])
