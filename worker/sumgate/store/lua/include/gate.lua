-- What a gate lets through. Needs `tokens`, `turns`, and args.max_calls, .max_per_minute,
-- .max_tokens, .max_tokens_per_minute and .outage.
local MINUTE, DAY, POLL, OPENINGS_FOR_A_TITLE = 60000, 86400000, 50, 3

-- How many calls may start, and else in how many milliseconds to look again.
local function ceiling(queue, priority, name, gate)
  local room = args.max_calls - call('ZCOUNT', key.calls .. name, '(' .. now, '+inf')
  if room <= 0 then return 0, POLL end
  if name ~= 'model' then return room end
  if args.max_tokens > 0 and tonumber(gate.day) == math.floor(now / DAY)
    and tonumber(gate.tokens) >= args.max_tokens then
    return 0, DAY - now % DAY
  end
  if args.max_per_minute > 0 then
    local made = call('ZCOUNT', key.minute .. name, '(' .. (now - MINUTE), '+inf')
    if made >= args.max_per_minute then return 0, 5 * POLL end
    room = math.min(room, args.max_per_minute - made)
  end
  if args.max_tokens_per_minute > 0 then
    local used = tokens_this_minute()
    local needed = estimate(queue, call('ZRANGE', key.due .. lane(queue, priority), 0, 0)[1])
    -- A job that is over the whole limit has a minute to itself.
    local fitting = math.max(math.floor((args.max_tokens_per_minute - used) / needed), used == 0 and 1 or 0)
    if fitting == 0 then return 0, 5 * POLL end
    room = math.min(room, fitting)
  end
  return room
end

-- A due job that has waited out the whole of an outage, and its priority. The outage is known to
-- have lasted only until the last failed call: workers may have been stopped since.
local function overdue_job(queue, gate)
  local limit = gate.failed_at - args.outage
  if tonumber(gate.down_since) > limit then return nil end
  for _, priority in ipairs(PRIORITIES) do
    local name = lane(queue, priority)
    for _, job in ipairs(call('ZRANGEBYSCORE', key.waiting .. name, '-inf', limit, 'LIMIT', 0, 500)) do
      if tonumber(call('ZSCORE', key.due .. name, job) or now + 1) <= now then return job, priority end
    end
  end
end

-- Adds a queue's due jobs to `counts`, by priority. A priority that has none is left out.
local function count_due(queue, counts)
  for _, priority in ipairs(PRIORITIES) do
    local due = call('ZCOUNT', key.due .. lane(queue, priority), '-inf', now)
    if due > 0 then counts[priority] = (counts[priority] or 0) + due end
  end
  return counts
end

local function until_due(queue)
  local wait
  for _, priority in ipairs(PRIORITIES) do
    local soonest = call('ZRANGE', key.due .. lane(queue, priority), 0, 0, 'WITHSCORES')[2]
    if soonest then wait = math.min(wait or math.huge, soonest - now) end
  end
  return wait
end

-- Queues that share a gate take turns as one. Returns the priority that this queue is to serve,
-- how many places it must leave to the others, and all that wait. A queue that is paused, or that
-- no worker consumes, would never take its places, so it has none.
local function choose(queue, name, own)
  local others = {}
  for _, other in ipairs(name and QUEUES or {}) do
    if other ~= queue and call('GET', key.served .. other) == name
      and call('HEXISTS', key.paused, other) == 0 then
      count_due(other, others)
    end
  end
  local waiting, ahead = {}, 0
  for _, priority in ipairs(PRIORITIES) do waiting[priority] = own[priority] or others[priority] end
  local order, owed = in_turn(name or queue, waiting)
  for _, priority in ipairs(order) do
    if own[priority] then return priority, ahead, waiting end
    ahead = ahead + (owed[priority] and 1 or others[priority])
  end
end

-- Returns {ready, wait, priority, waiting, gate, probe, down, job}: how many of the queue's jobs
-- may be claimed and from which lane, or else how long to wait; and while the breaker is open, on
-- what terms.
local function look(queue, name)
  if call('HEXISTS', key.paused, queue) == 1 then return {ready = 0} end
  local own, due = count_due(queue, {}), 0
  for _, count in pairs(own) do due = due + count end
  if due == 0 then return {ready = 0, wait = until_due(queue)} end
  local priority, ahead, waiting = choose(queue, name, own)
  if not name then return {ready = due, priority = priority, waiting = waiting, gate = {}} end

  local gate = to_table(call('HGETALL', key.gate .. name))
  local room, wait = ceiling(queue, priority, name, gate)
  if not gate.open_until then
    local ready = math.min(due, room - ahead)
    if ready <= 0 then return {ready = 0, wait = wait or POLL} end
    return {ready = ready, priority = priority, waiting = waiting, gate = gate}
  end

  local probing = gate.probe and tonumber(call('ZSCORE', key.calls .. name, gate.probe) or 0) > now
  if room > 0 and not probing and tonumber(gate.open_until) <= now then
    -- Any job will do, so that a run of bad chunks at the front can't keep the breaker open.
    local at = clock[2] % due
    for each, count in pairs(own) do
      if at < count then
        local job = call('ZRANGE', key.due .. lane(queue, each), at, at)[1]
        return {ready = 1, priority = each, gate = gate, probe = true, job = job}
      end
      at = at - count
    end
  end
  -- A document waits out a hiccup for its title, but not an outage.
  local lasting = tonumber(gate.openings) >= OPENINGS_FOR_A_TITLE
    or gate.failed_at - gate.down_since >= args.outage
  if queue == 'finalize' and lasting and not probing then
    return {ready = due, priority = priority, gate = gate, down = true}
  end
  local job, its_priority = overdue_job(queue, gate)
  if job then return {ready = 1, priority = its_priority, gate = gate, down = true, job = job} end
  return {ready = 0, wait = math.max(gate.open_until - now, POLL)}
end
