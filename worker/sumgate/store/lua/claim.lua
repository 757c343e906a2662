-- Leases a queue's next job, with a place at its server.
-- args: queue, fence, and routes for include/limits.lua
-- Returns nil, or {its facts, its state}.
-- include limits
-- include guard

-- Servers compete only for the ceilings by the minute: by priority, and then the longest wait.
local function best_offer()
  local best = {}
  for _, offer in ipairs(look(args.queue)) do
    local rival = best[offer.lane.priority]
    if not rival or offer.lane.since < rival.lane.since then best[offer.lane.priority] = offer end
  end
  local order = in_turn(args.queue .. '/servers', best)
  if #order > 1 then take_turn(args.queue .. '/servers', best, order[1]) end
  return best[order[1]]
end

local function take_place(offer)
  local calls, breaker = key.calls .. offer.server, key.breaker .. offer.server
  if call('ZCOUNT', calls, '(' .. now, '+inf') == 0 then call('HSET', breaker, 'silent_since', now) end
  if offer.probe then call('HSET', breaker, 'probe', args.fence) end
  -- A server that is no longer named leaves nothing behind.
  call('PEXPIRE', breaker, setting.outage + DAY)
  -- Kept a while past their lease, so that a call which ends late is still paid for.
  call('ZREMRANGEBYSCORE', calls, '-inf', now - 10 * MINUTE)
  call('ZADD', calls, now + setting.lease, args.fence)
  if offer.metered and setting.max_calls_per_minute > 0 then
    call('ZREMRANGEBYSCORE', key.minute, '-inf', now - MINUTE)
    call('ZADD', key.minute, now, args.fence)
    call('PEXPIRE', key.minute, MINUTE)
  end
  if offer.metered and setting.max_tokens_per_minute > 0 then
    local tokens, size = estimate(offer.server, args.queue, offer.job)
    call('HSET', key.reserved, args.fence, cjson.encode({tokens, size, args.queue, offer.server}))
  end
end

local offer = best_offer()
-- A long document that is being forgotten still has jobs.
while offer and not locate(offer.job).count do
  unschedule(offer.job)
  offer = best_offer()
end
if not offer then return nil end

local document, slot = locate(offer.job)
if offer.waiting then take_turn(offer.server or args.queue, offer.waiting, offer.lane.priority) end
if offer.server and not offer.down then take_place(offer) end
call('ZADD', offer.lane.due, now + setting.lease, offer.job)
call('HSET', document.hash, 'v:' .. slot, args.fence)
local facts = {
  job = offer.job, route = offer.lane.route, priority = offer.lane.priority, down = offer.down,
  document = document, breaker = offer.breaker, cancelled = is_cancelled(document),
  claims = call('HINCRBY', document.hash, 'n:' .. slot, 1),
}
return {cmsgpack.pack(facts), read_state(document, slot)}
