-- Which jobs may start. Needs args.routes (for each that this worker has a back end for: {server,
-- metered}), .max_calls, .max_per_minute, .max_tokens, .max_tokens_per_minute and .outage.
-- include lanes
-- include tokens
-- include turns
local MINUTE, DAY, POLL, OPENINGS_FOR_A_TITLE = 60000, 86400000, 50, 3

local function sooner(a, b)
  return a and b and math.min(a, b) or a or b
end

local function due_count(each)
  return call('ZCOUNT', key.due .. each.name, '-inf', now)
end

-- A queue's lanes that have due jobs, in a group for each server, and when another job is due.
-- What this worker has no back end for is left to one that has; with none, it is ended here.
local function due_lanes(queue)
  local groups, wait = {}, nil
  for _, each in ipairs(job_lanes()) do
    local first = each.queue == queue and call('ZRANGE', key.due .. each.name, 0, 0, 'WITHSCORES') or {}
    local own = args.routes[each.route]
    if first[1] and tonumber(first[2]) > now then
      wait = sooner(wait, first[2] - now)
    elseif first[1] and (own or call('EXISTS', key.able .. each.route) == 0) then
      local server = own and own.server or ''
      groups[server] = groups[server] or
        {server = own and own.server, metered = own and own.metered, due = 0, lanes = {}, next = {}}
      local group = groups[server]
      each.job, each.since, each.due = first[1], tonumber(first[2]), due_count(each)
      group.due = group.due + each.due
      table.insert(group.lanes, each)
      local rival = group.next[each.priority]
      if not rival or each.since < rival.since then group.next[each.priority] = each end
    end
  end
  return groups, wait
end

-- How many calls may start, and else in how many milliseconds to look again.
local function ceiling(group, each)
  local room = args.max_calls - call('ZCOUNT', key.calls .. group.server, '(' .. now, '+inf')
  if room <= 0 then return 0, POLL end
  if not group.metered then return room end
  if args.max_tokens > 0 and tokens_today() >= args.max_tokens then return 0, DAY - now % DAY end
  if args.max_per_minute > 0 then
    local made = call('ZCOUNT', key.minute, '(' .. (now - MINUTE), '+inf')
    if made >= args.max_per_minute then return 0, 5 * POLL end
    room = math.min(room, args.max_per_minute - made)
  end
  if args.max_tokens_per_minute > 0 then
    local used, needed = tokens_this_minute(), estimate(group.server, each.queue, each.job)
    -- A job that is over the whole limit has a minute to itself.
    local fitting = math.max(math.floor((args.max_tokens_per_minute - used) / needed), used == 0 and 1 or 0)
    if fitting == 0 then return 0, 5 * POLL end
    room = math.min(room, fitting)
  end
  return room
end

-- A due job that has waited out the whole of an outage, and its lane. The outage is known to
-- have lasted only until the last failed call: workers may have been stopped since.
local function overdue_job(group, breaker)
  local limit = breaker.failed_at - args.outage
  if tonumber(breaker.down_since) > limit then return nil end
  for _, each in ipairs(group.lanes) do
    for _, job in ipairs(call('ZRANGEBYSCORE', key.waiting .. each.name, '-inf', limit, 'LIMIT', 0, 500)) do
      if tonumber(call('ZSCORE', key.due .. each.name, job) or now + 1) <= now then return job, each end
    end
  end
end

-- Queues that share a server take turns as one. Returns the lane that this queue is to serve, how
-- many places it must leave to the others, and the priorities that wait. A queue that is paused,
-- or that no worker consumes, would never take its places, so it has none.
local function choose(queue, group)
  local others = {}
  for _, each in ipairs(group.server and job_lanes() or {}) do
    local due = each.queue ~= queue and due_count(each) or 0
    if due > 0 and call('GET', key.served .. each.route) == group.server
      and call('HEXISTS', key.paused, each.queue) == 0 then
      others[each.priority] = (others[each.priority] or 0) + due
    end
  end
  local waiting, ahead = {}, 0
  for _, priority in ipairs(PRIORITIES) do waiting[priority] = group.next[priority] or others[priority] end
  local order, owed = in_turn(group.server or queue, waiting)
  for _, priority in ipairs(order) do
    if group.next[priority] then return group.next[priority], ahead, waiting end
    ahead = ahead + (owed[priority] and 1 or others[priority])
  end
end

-- While a server's breaker is open, a job goes out only as a probe, or to be ended without a call.
local function look_while_down(queue, group, breaker, room, chosen)
  local probing = breaker.probe and tonumber(call('ZSCORE', key.calls .. group.server, breaker.probe) or 0) > now
  if room > 0 and not probing and tonumber(breaker.open_until) <= now then
    -- Any job will do, so that a run of bad chunks at the front can't keep the breaker open.
    local at = clock[2] % group.due
    for _, each in ipairs(group.lanes) do
      if at < each.due then
        return {ready = 1, lane = each, probe = true, job = call('ZRANGE', key.due .. each.name, at, at)[1]}
      end
      at = at - each.due
    end
  end
  -- A document waits out a hiccup for its title, but not an outage.
  local lasting = tonumber(breaker.openings) >= OPENINGS_FOR_A_TITLE
    or breaker.failed_at - breaker.down_since >= args.outage
  if queue == 'finalize' and lasting and not probing then return {ready = group.due, lane = chosen, down = true} end
  local job, its_lane = overdue_job(group, breaker)
  if job then return {ready = 1, lane = its_lane, down = true, job = job} end
  return {ready = 0, wait = math.max(breaker.open_until - now, POLL)}
end

local function look_at_server(queue, group)
  local chosen, ahead, waiting = choose(queue, group)
  if not group.server then return {ready = group.due, lane = chosen, waiting = waiting}, {} end
  local breaker = to_table(call('HGETALL', key.breaker .. group.server))
  local room, wait = ceiling(group, chosen)
  if breaker.open_until then return look_while_down(queue, group, breaker, room, chosen), breaker end
  return {ready = math.min(group.due, room - ahead), wait = wait or POLL, lane = chosen, waiting = waiting}, breaker
end

-- Returns an offer for each server at which a job of the queue may start, and how long to wait
-- for another. An offer is {ready (how many), lane, job, server, metered, breaker, waiting, probe, down}.
local function look(queue)
  if call('HEXISTS', key.paused, queue) == 1 then return {} end
  local offers, groups, wait = {}, due_lanes(queue)
  for _, group in pairs(groups) do
    local offer, breaker = look_at_server(queue, group)
    if offer.ready > 0 then
      offer.server, offer.metered, offer.breaker = group.server, group.metered, breaker
      offer.job = offer.job or offer.lane.job
      table.insert(offers, offer)
    else
      wait = sooner(wait, offer.wait)
    end
  end
  return offers, wait
end
