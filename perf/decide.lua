-- wrk's side of perf/decisions.py. Arguments: a file with an event ID and an account on each line, the secret key, and
-- the pause between a connection's requests, in milliseconds.
local stock, sent = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do
    local event_id, account = line:match("(%S+) (%S+)")
    local headers = {["Authorization"] = "Bearer " .. arguments[2], ["Content-Type"] = "application/json"}
    headers["Idempotency-Key"] = string.format("%032x", #stock) -- the clients always send one
    local body = string.format('{"linked_id":"%s","action":"signup"}', account)
    stock[#stock + 1] = wrk.format("POST", "/v4/events/" .. event_id .. "/decision", headers, body)
  end
  pause_ms = tonumber(arguments[3])
  if pause_ms == 0 then
    delay = nil
  end
  print(string.format("prepared %f", os.clock()))
end

function delay()
  return pause_ms
end

function request()
  sent = sent + 1
  return assert(stock[sent], "the fresh events have run out")
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %d %f %d %f %f %f", summary.requests, summary.duration / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50) / 1e3, latency:percentile(95) / 1e3, latency:percentile(99) / 1e3))
end
