-- Settles a claim's place at its server. Returns 'opened' or 'closed' if the breaker moved.
-- include tokens
local FAILURES_TO_OPEN, MAX_DOUBLINGS, STEPS_FOR_A_PERSON = 5, 5, 60

local function succeed(name, breaker, probe)
  call('HINCRBY', name, 'successes', 1)
  -- A call that began before the breaker opened says nothing about now.
  if breaker.open_until and not probe then return nil end
  call('HDEL', name, 'failures', 'open_until', 'down_since', 'failed_at', 'openings', 'failure', 'probe',
    'said', 'in_a_row')
  return probe and 'closed' or nil
end

local function fail(name, breaker, probe, report)
  if report.stumble then
    call('HINCRBY', name, 'stumbles', 1)
    call('HINCRBY', name, 'in_a_row', 1)
  end
  local failures = call('HINCRBY', name, 'failures', 1)
  local earliest = math.max(now + report.retry_after, tonumber(breaker.open_until) or 0)
  if breaker.open_until and not probe then
    call('HSET', name, 'open_until', earliest)
    return nil
  end
  if not (probe or report.needs_a_person or report.retry_after > 0 or failures >= FAILURES_TO_OPEN) then
    return nil
  end
  local steps = 2 ^ math.min(call('HINCRBY', name, 'openings', 1) - 1, MAX_DOUBLINGS)
  if report.needs_a_person then steps = STEPS_FOR_A_PERSON end
  local down_since = tonumber(breaker.down_since) or now
  local next_probe = now + math.floor(steps * report.backoff)
  -- A probe falls on the end of the outage setting, since only a failed one ends waiting chunks.
  if down_since + report.outage > now then next_probe = math.min(next_probe, down_since + report.outage) end
  call('HSET', name, 'open_until', math.max(earliest, next_probe), 'failure', report.failure,
    'down_since', down_since, 'failed_at', now, 'said', report.said)
  return 'opened'
end

local function end_call(server, fence, report)
  -- The place is given up once, however often this is replayed.
  if call('ZREM', key.calls .. server, fence) == 0 then return nil end
  release(fence, report)
  if not report then
    call('ZREM', key.minute, fence)
    return nil
  end
  local name = key.breaker .. server
  call('HSET', name, 'silent_since', now)
  spend(report.tokens)
  if not report.telling then return nil end
  local breaker = to_table(call('HGETALL', name))
  local probe = breaker.probe == fence
  if report.failure then return fail(name, breaker, probe, report) end
  return succeed(name, breaker, probe)
end
