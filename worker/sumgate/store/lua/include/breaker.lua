-- What a call's end tells the ceilings on tokens, and its server's circuit breaker.
local FAILURES_TO_OPEN, MAX_DOUBLINGS, STEPS_FOR_A_PERSON = 5, 5, 60
local second, today = math.floor(now / 1000), math.floor(now / DAY)

local function tokens_today()
  local day, tokens = unpack(call('HMGET', key.daily, 'day', 'tokens'))
  return tonumber(day) == today and tonumber(tokens) or 0
end

-- `reserved` is what claim.lua has set aside for it under the minute's ceiling, if there is one.
local function spend(name, report, reserved)
  call('HSET', key.daily, 'tokens', string.format('%d', tokens_today() + report.tokens), 'day', today)
  if not reserved or report.tokens == 0 then return end
  call('HINCRBY', key.spent, second, report.tokens)
  call('EXPIRE', key.spent, 62)
  if report.failure then return end
  local _, size, queue = unpack(cjson.decode(reserved))
  call('HSET', name, 'used:' .. queue, report.tokens, 'size:' .. queue, size)
end

local function succeed(name, breaker, probe)
  call('HINCRBY', name, 'successes', 1)
  -- A call that began before the breaker opened says nothing about now.
  if breaker.open_until and not probe then return false end
  call('HDEL', name, 'failures', 'open_until', 'down_since', 'failed_at', 'openings', 'failure', 'probe',
    'said', 'in_a_row')
  return probe
end

local function fail(name, breaker, probe, report)
  if report.stumble then
    call('HINCRBY', name, 'stumbles', 1)
    call('HINCRBY', name, 'in_a_row', 1)
  end
  local too_many = call('HINCRBY', name, 'failures', 1) >= FAILURES_TO_OPEN
  local earliest = math.max(now + report.retry_after, breaker.open_until or 0)
  if breaker.open_until and not probe then
    call('HSET', name, 'open_until', earliest)
    return false
  end
  if not (probe or too_many or report.needs_a_person or report.retry_after > 0) then return false end
  local steps = 2 ^ math.min(call('HINCRBY', name, 'openings', 1) - 1, MAX_DOUBLINGS)
  local next_probe = now + math.floor((report.needs_a_person and STEPS_FOR_A_PERSON or steps) * report.backoff)
  local down_since = breaker.down_since or now
  -- A probe falls on the end of the outage setting, since only a failed one ends waiting chunks.
  if down_since + setting.outage > now then next_probe = math.min(next_probe, down_since + setting.outage) end
  call('HSET', name, 'open_until', math.max(earliest, next_probe), 'failure', report.failure,
    'down_since', down_since, 'failed_at', now, 'said', report.said or '')
  return true
end

-- Gives up a claim's place at its server, once, however often it is replayed. There is no report
-- if no call was made. Returns whether the breaker has opened or closed.
local function end_call(server, fence, report)
  if call('ZREM', key.calls .. server, fence) == 0 then return false end
  local name, reserved = key.breaker .. server, call('HGET', key.reserved, fence)
  call('HDEL', key.reserved, fence)
  if not report then
    call('ZREM', key.minute, fence)
    return false
  end
  call('HSET', name, 'silent_since', now)
  spend(name, report, reserved)
  local breaker = to_table(call('HGETALL', name))
  return report.telling and (report.failure and fail or succeed)(name, breaker, breaker.probe == fence, report)
end
