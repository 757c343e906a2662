-- Leases a queue's next job, with a place at its server.
-- args: queue, fence, lease, and those of include/limits.lua
-- Returns nil, or {job, route, priority, state, language, profile, revision, claims, cancelled,
--   down, successes, stumbles, stumbles in a row}.
-- include guard
-- include lanes
-- include state
-- include limits

-- Servers compete only for the ceilings by the minute: by priority, and then the longest wait.
local function best_offer()
  local best = {}
  for _, offer in ipairs((look(args.queue))) do
    local rival = best[offer.lane.priority]
    if not rival or offer.lane.since < rival.lane.since then best[offer.lane.priority] = offer end
  end
  local place = args.queue .. '/servers'
  local order = in_turn(place, best)
  if #order > 1 then take_turn(place, best, order[1]) end
  return best[order[1]]
end

local offer, document, slot
repeat
  if offer then unschedule(offer.job) end
  offer = best_offer()
  if not offer then return nil end
  document, slot = locate(offer.job)
until call('EXISTS', document) == 1

local job, from, server = offer.job, offer.lane, offer.server
if offer.waiting then take_turn(server or args.queue, offer.waiting, from.priority) end
call('ZADD', key.due .. from.name, now + args.lease, job)
call('HSET', document, 'v:' .. slot, args.fence)
local claims = call('HINCRBY', document, 'n:' .. slot, 1)

if server and not offer.down then
  local calls, breaker = key.calls .. server, key.breaker .. server
  if call('ZCOUNT', calls, '(' .. now, '+inf') == 0 then call('HSET', breaker, 'silent_since', now) end
  if offer.probe then call('HSET', breaker, 'probe', args.fence) end
  -- A server that is no longer named leaves nothing behind.
  call('PEXPIRE', breaker, args.outage + DAY)
  -- Kept a while past their lease, so that a call which ends late is still paid for.
  call('ZREMRANGEBYSCORE', calls, '-inf', now - 10 * MINUTE)
  call('ZADD', calls, now + args.lease, args.fence)
  if offer.metered and args.max_per_minute > 0 then
    call('ZREMRANGEBYSCORE', key.minute, '-inf', now - MINUTE)
    call('ZADD', key.minute, now, args.fence)
    call('PEXPIRE', key.minute, MINUTE)
  end
  if offer.metered and args.max_tokens_per_minute > 0 then reserve(server, args.queue, job, args.fence) end
end

local language, profile, revision, base, run =
  unpack(call('HMGET', document, 'language', 'profile', 'revision', 'base', 'run'))
revision = revision or base
local health = offer.breaker
return {
  job, from.route, from.priority, read_state(document, slot), language, profile, revision, claims,
  run and call('HEXISTS', key.run .. run, 'cancelled') or 0,
  offer.down and health.failure or false,
  health.successes or 0, health.stumbles or 0, health.in_a_row or 0,
}
