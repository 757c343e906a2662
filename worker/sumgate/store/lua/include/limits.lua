-- Which jobs may start.
-- args: routes ({server, metered} for each that this worker has a back end for)
-- include document
-- include breaker
local POLL, OPENINGS_FOR_A_TITLE, FIRST_GUESS, BYTES_A_TOKEN = 50, 3, 1000, 3

-- Milliseconds after which a job may start that cannot now.
local look_again = 1000
local function none_for(wait)
  look_again = math.min(look_again, wait)
  return 0
end

local function is_in_flight(server, fence)
  return tonumber(call('ZSCORE', key.calls .. server, fence) or 0) > now
end

-- As many tokens as the queue's last call there used, and more if this job is larger; and its bytes.
local function estimate(server, queue, job)
  local document, slot = locate(job)
  local size = call('HGET', document.hash, 'z:' .. slot) or call('HSTRLEN', document.hash, 's:' .. slot)
  local used, last_size = unpack(call('HMGET', key.breaker .. server, 'used:' .. queue, 'size:' .. queue))
  return (used or FIRST_GUESS) + math.ceil(math.max(size - (last_size or 0), 0) / BYTES_A_TOKEN), size
end

local function tokens_this_minute()
  local total = 0
  for at, tokens in pairs(to_table(call('HGETALL', key.spent))) do
    if tonumber(at) >= second - 60 then total = total + tokens else call('HDEL', key.spent, at) end
  end
  for fence, reserved in pairs(to_table(call('HGETALL', key.reserved))) do
    local tokens, _, _, server = unpack(cjson.decode(reserved))
    if is_in_flight(server, fence) then total = total + tokens end
    -- A dead worker has left it behind.
    if not call('ZSCORE', key.calls .. server, fence) then call('HDEL', key.reserved, fence) end
  end
  return total
end

-- An offer for each server that the queue has due jobs for: {server, metered, due (how many),
-- lanes, next (for each priority, the lane that has waited longest)}. What this worker has no back
-- end for is left to one that has; with none, it is ended here.
local function due_by_server(queue)
  local offers = {}
  for _, each in ipairs(job_lanes()) do
    local first = each.queue == queue and call('ZRANGE', each.due, 0, 0, 'WITHSCORES') or {}
    local own = args.routes[each.route]
    if first[1] and tonumber(first[2]) > now then
      none_for(first[2] - now)
    elseif first[1] and (own or call('EXISTS', key.able .. each.route) == 0) then
      own = own or {}
      local offer = offers[own.server or '']
        or {server = own.server, metered = own.metered, due = 0, lanes = {}, next = {}}
      offers[own.server or ''] = offer
      each.job, each.since, each.count = first[1], tonumber(first[2]), call('ZCOUNT', each.due, '-inf', now)
      offer.due = offer.due + each.count
      table.insert(offer.lanes, each)
      local rival = offer.next[each.priority]
      if not rival or each.since < rival.since then offer.next[each.priority] = each end
    end
  end
  return offers
end

-- Queues that share a server take turns as one. Returns the lane that this queue is to serve, how
-- many places it must leave to the others, and the priorities that wait. A queue that is paused,
-- or that no worker consumes, would never take its places, so it has none.
local function choose(queue, offer)
  local others, waiting, ahead = {}, {}, 0
  for _, each in ipairs(offer.server and job_lanes() or {}) do
    local due = each.queue ~= queue and call('ZCOUNT', each.due, '-inf', now) or 0
    if due > 0 and call('GET', key.served .. each.route) == offer.server
      and call('HEXISTS', key.paused, each.queue) == 0 then
      others[each.priority] = (others[each.priority] or 0) + due
    end
  end
  for _, priority in ipairs(PRIORITIES) do waiting[priority] = offer.next[priority] or others[priority] end
  local order, owed = in_turn(offer.server or queue, waiting)
  for _, priority in ipairs(order) do
    if offer.next[priority] then return offer.next[priority], ahead, waiting end
    ahead = ahead + (owed[priority] and 1 or others[priority])
  end
end

-- How many calls the ceilings let start.
local function room_for(offer)
  local room = setting.max_concurrent_calls - call('ZCOUNT', key.calls .. offer.server, '(' .. now, '+inf')
  if room <= 0 or not offer.metered then return room end
  if setting.max_tokens_per_day > 0 and tokens_today() >= setting.max_tokens_per_day then return 0 end
  if setting.max_calls_per_minute > 0 then
    room = math.min(room, setting.max_calls_per_minute - call('ZCOUNT', key.minute, '(' .. (now - MINUTE), '+inf'))
  end
  if setting.max_tokens_per_minute > 0 then
    local used, needed = tokens_this_minute(), estimate(offer.server, offer.lane.queue, offer.job)
    -- A job that is over the whole limit has a minute to itself.
    room = math.min(room, math.max(math.floor((setting.max_tokens_per_minute - used) / needed), used == 0 and 1 or 0))
  end
  return room
end

-- While a server's breaker is open, a job goes out only as a probe, or to be ended without a call.
local function ready_while_down(offer, breaker)
  local probing = breaker.probe and is_in_flight(offer.server, breaker.probe)
  if not probing and tonumber(breaker.open_until) <= now and room_for(offer) > 0 then
    -- Any job will do, so that a run of bad chunks at the front can't keep the breaker open.
    local each = offer.lanes[clock[2] % #offer.lanes + 1]
    local at = math.floor(clock[2] / #offer.lanes) % each.count
    offer.lane, offer.job, offer.probe = each, call('ZRANGE', each.due, at, at)[1], true
    return 1
  end
  offer.down = breaker.failure
  -- The outage is known to have lasted only until the last failed call: workers may have stopped.
  local limit = breaker.failed_at - setting.outage
  local is_over = tonumber(breaker.down_since) <= limit
  -- A document waits out a hiccup for its title, but not an outage.
  local lasts = is_over or tonumber(breaker.openings) >= OPENINGS_FOR_A_TITLE
  if offer.lane.queue == 'finalize' and lasts and not probing then return offer.due end
  for _, each in ipairs(is_over and offer.lanes or {}) do
    for _, job in ipairs(call('ZRANGEBYSCORE', each.waiting, '-inf', limit, 'LIMIT', 0, 500)) do
      if tonumber(call('ZSCORE', each.due, job) or now + 1) <= now then
        offer.lane, offer.job = each, job
        return 1
      end
    end
  end
  return none_for(math.max(breaker.open_until - now, POLL))
end

-- The offers at which a job of the queue may start now. Each has also ready (how many may), lane,
-- job and breaker; and waiting (if it takes a turn), probe or down.
local function look(queue)
  local open = {}
  for _, offer in pairs(call('HEXISTS', key.paused, queue) == 0 and due_by_server(queue) or {}) do
    local chosen, ahead, waiting = choose(queue, offer)
    offer.lane, offer.job = chosen, chosen.job
    offer.breaker = offer.server and to_table(call('HGETALL', key.breaker .. offer.server)) or {}
    if offer.breaker.open_until then
      offer.ready = ready_while_down(offer, offer.breaker)
    else
      offer.waiting = waiting
      offer.ready = offer.server and math.min(offer.due, room_for(offer) - ahead) or offer.due
      if offer.ready <= 0 then none_for(POLL) end
    end
    if offer.ready > 0 then table.insert(open, offer) end
  end
  return open
end
