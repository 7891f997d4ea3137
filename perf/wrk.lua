-- wrk's side of perf/load.c. Arguments: the library, the crowd file, the percentages of returning and of new
-- visitors, and "fixed" to seal once. The ceiling uses that, so that sealing does not lower it.
local ffi = require("ffi")
ffi.cdef("int open_crowd(const char *path); int next_request(char *request, int returning, int new);")

function init(arguments)
  local library, buffer = ffi.load(arguments[1]), ffi.new("char[16384]")
  local returning, new = tonumber(arguments[3]), tonumber(arguments[4])
  assert(library.open_crowd(arguments[2]) == 0)
  sealed = function()
    return ffi.string(buffer, library.next_request(buffer, returning, new))
  end
  if arguments[5] == "fixed" then
    local only = sealed()
    sealed = function() return only end
  end
end

function request()
  return sealed()
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %d %f %d %f %f %f", summary.requests, summary.duration / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(95) / 1e3, latency:percentile(99) / 1e3))
end
