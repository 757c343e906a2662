-- What a gate lets through. Needs `tokens`, and args.max_calls, .max_per_minute, .max_tokens,
-- .max_tokens_per_minute and .outage.
local MINUTE, DAY, POLL, OPENINGS_FOR_A_TITLE = 60000, 86400000, 50, 3

-- How many calls may start, and else in how many milliseconds to look again.
local function ceiling(queue, name, gate)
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
    local needed = estimate(queue, call('ZRANGE', key.due .. queue, 0, 0)[1])
    -- A job that is over the whole limit has a minute to itself.
    local fitting = math.max(math.floor((args.max_tokens_per_minute - used) / needed), used == 0 and 1 or 0)
    if fitting == 0 then return 0, 5 * POLL end
    room = math.min(room, fitting)
  end
  return room
end

-- A due job that has waited out the whole of an outage. The outage is known to have lasted only
-- until the last failed call: workers may have been stopped since.
local function overdue_job(queue, gate)
  local limit = gate.failed_at - args.outage
  if tonumber(gate.down_since) > limit then return nil end
  for _, job in ipairs(call('ZRANGEBYSCORE', key.waiting .. queue, '-inf', limit, 'LIMIT', 0, 500)) do
    if tonumber(call('ZSCORE', key.due .. queue, job) or now + 1) <= now then return job end
  end
end

-- Returns {ready, wait, gate, probe, down, job}: how many of the queue's jobs may be claimed,
-- or else how long to wait; and while the breaker is open, on what terms.
local function look(queue, name)
  if call('HEXISTS', key.paused, queue) == 1 then return {ready = 0} end
  local due = call('ZCOUNT', key.due .. queue, '-inf', now)
  if due == 0 then
    local soonest = call('ZRANGE', key.due .. queue, 0, 0, 'WITHSCORES')[2]
    return {ready = 0, wait = soonest and soonest - now}
  end
  if not name then return {ready = due, gate = {}} end

  local gate = to_table(call('HGETALL', key.gate .. name))
  local room, wait = ceiling(queue, name, gate)
  if not gate.open_until then return {ready = math.min(due, room), wait = wait, gate = gate} end

  local probing = gate.probe and tonumber(call('ZSCORE', key.calls .. name, gate.probe) or 0) > now
  if room > 0 and not probing and tonumber(gate.open_until) <= now then
    -- Any job will do, so that a run of bad chunks at the front can't keep the breaker open.
    local at = clock[2] % due
    local job = call('ZRANGE', key.due .. queue, at, at)[1]
    return {ready = 1, gate = gate, probe = true, job = job}
  end
  -- A document waits out a hiccup for its title, but not an outage.
  local lasting = tonumber(gate.openings) >= OPENINGS_FOR_A_TITLE
    or gate.failed_at - gate.down_since >= args.outage
  if queue == 'finalize' and lasting and not probing then
    return {ready = due, gate = gate, down = true}
  end
  local job = overdue_job(queue, gate)
  if job then return {ready = 1, gate = gate, down = true, job = job} end
  return {ready = 0, wait = math.max(gate.open_until - now, POLL)}
end
