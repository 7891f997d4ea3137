-- wrk's side of perf/crowd.c. Arguments: the library, the crowd file, the percentages of returning and of new
-- visitors, how many requests to seal before the clock starts, and "again" to start over when those run out.
--
-- Browsers seal on their own processors, so sealing is kept off the server's cores for as long as memory allows.
local ffi = require("ffi")
ffi.cdef("int open_crowd(const char *path); int next_request(char *request, int returning, int new);")

local stock, sent, seal, starts_over = {}, 0, nil, false

function init(arguments)
  local library, buffer = ffi.load(arguments[1]), ffi.new("char[16384]")
  local returning, new = tonumber(arguments[3]), tonumber(arguments[4])
  assert(library.open_crowd(arguments[2]) == 0)
  function seal()
    return ffi.string(buffer, library.next_request(buffer, returning, new))
  end
  for number = 1, tonumber(arguments[5]) do
    stock[number] = seal()
  end
  starts_over = arguments[6] == "again"
  print(string.format("prepared %f", os.clock()))
end

function request()
  sent = starts_over and sent % #stock + 1 or sent + 1
  return stock[sent] or seal()
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %d %f %d %f %f %f", summary.requests, summary.duration / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(95) / 1e3, latency:percentile(99) / 1e3))
end
