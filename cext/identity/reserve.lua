-- Returns a recent reservation of the same browser. If there is none, or the caller insists, it adds the caller's.
-- Each is an identity (37 bytes), the time (6), a hash of all signals (8), and two bytes a signal, zero if unknown.
-- ARGV: the reservation, for how many milliseconds one counts, how many to keep, and "1" to insist.
local reservation, window, insists = ARGV[1], tonumber(ARGV[2]), ARGV[4] == "1"

-- No signal differs, and those that agree far outnumber those that only one side has.
local function is_same_browser(other)
  local agreed, lacking = 0, 0
  for at = 52, #reservation, 2 do
    local ours, theirs = struct.unpack("<H", reservation, at), struct.unpack("<H", other, at)
    if ours ~= theirs and ours ~= 0 and theirs ~= 0 then
      return false
    elseif ours ~= theirs then
      lacking = lacking + 1
    elseif ours ~= 0 then
      agreed = agreed + 1
    end
  end
  return agreed >= math.max(4, 2 * lacking) or other:sub(44, 51) == reservation:sub(44, 51)
end

local held, kept, now = redis.call("GET", KEYS[1]) or "", {reservation}, struct.unpack("<I6", reservation, 38)
for at = 1, #held - #reservation + 1, #reservation do
  local other = held:sub(at, at + #reservation - 1)
  if math.abs(now - struct.unpack("<I6", other, 38)) <= window then
    if not insists and is_same_browser(other) then
      return other
    end
    kept[#kept + 1] = other
  end
end
redis.call("SET", KEYS[1], table.concat(kept, "", 1, math.min(#kept, tonumber(ARGV[3]))), "PX", window)
return false
