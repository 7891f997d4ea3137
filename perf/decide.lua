-- wrk's side of perf/decisions.py. Arguments: a file with an event ID and an account on each line, the secret key,
-- the pause between a connection's requests in milliseconds, and 1 for ten facts.
local stock, sent = {}, 0

local function facts(n)
  return string.format(',"facts":{"amount":%.2f,"card":"fp_%08x%08x","bin":"%d","country":"C%d","currency":"EUR",' ..
    '"items":%d,"plan":"plan-%d","gift":%s,"coupon":"code-%d","age_days":%d}', math.random(100, 50000) / 100,
    math.random(2^30), n, math.random(400000, 400999), math.random(30), math.random(9), math.random(3),
    tostring(n % 10 == 0), math.random(200), math.random(0, 2000))
end

function init(arguments)
  for line in io.lines(arguments[1]) do
    local event_id, account = line:match("(%S+) (%S+)")
    local headers = {["Authorization"] = "Bearer " .. arguments[2], ["Content-Type"] = "application/json"}
    headers["Idempotency-Key"] = string.format("%032x", #stock) -- the clients always send one
    local body = string.format('{"linked_id":"%s","action":"signup"%s}', account, arguments[4] == "1" and facts(#stock) or "")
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
