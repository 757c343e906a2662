-- The ceilings on tokens. For the minute's, a call sets an estimate aside, and ends by counting
-- what it used.
local FIRST_GUESS, BYTES_A_TOKEN = 1000, 3
local second, today = math.floor(now / 1000), math.floor(now / 86400000)

local function tokens_today()
  local day, tokens = unpack(call('HMGET', key.daily, 'day', 'tokens'))
  return tonumber(day) == today and tonumber(tokens) or 0
end

local function spend(tokens)
  call('HSET', key.daily, 'tokens', string.format('%d', tokens_today() + tokens), 'day', today)
end

-- As many as the queue's last call there used, and more if this job is larger. Also returns its bytes.
local function estimate(server, queue, job)
  local document, slot = locate(job)
  local size = tonumber(call('HGET', document, 'z:' .. slot)) or call('HSTRLEN', document, 's:' .. slot)
  local used, last_size = unpack(call('HMGET', key.breaker .. server, 'used:' .. queue, 'size:' .. queue))
  local more = math.max(size - (tonumber(last_size) or 0), 0)
  return (tonumber(used) or FIRST_GUESS) + math.ceil(more / BYTES_A_TOKEN), size
end

local function lease_of(fence, entry)
  return tonumber(call('ZSCORE', key.calls .. string.match(entry, '%S+$'), fence))
end

local function tokens_this_minute()
  local total = 0
  for at, tokens in pairs(to_table(call('HGETALL', key.spent))) do
    if tonumber(at) >= second - 60 then total = total + tokens end
  end
  for fence, entry in pairs(to_table(call('HGETALL', key.reserved))) do
    if (lease_of(fence, entry) or 0) > now then total = total + string.match(entry, '%d+') end
  end
  return total
end

local function reserve(server, queue, job, fence)
  -- Dead workers leave theirs behind.
  for other, entry in pairs(to_table(call('HGETALL', key.reserved))) do
    if not lease_of(other, entry) then call('HDEL', key.reserved, other) end
  end
  local tokens, size = estimate(server, queue, job)
  call('HSET', key.reserved, fence, string.format('%d %d %s %s', tokens, size, queue, server))
end

local function release(fence, report)
  local entry = call('HGET', key.reserved, fence)
  if not entry then return end
  call('HDEL', key.reserved, fence)
  if not report or report.tokens == 0 then return end
  for _, at in ipairs(call('HKEYS', key.spent)) do
    if tonumber(at) < second - 60 then call('HDEL', key.spent, at) end
  end
  call('HINCRBY', key.spent, second, report.tokens)
  call('EXPIRE', key.spent, 62)
  if not report.failure then
    local size, queue, server = string.match(entry, ' (%d+) (%S+) (%S+)')
    call('HSET', key.breaker .. server, 'used:' .. queue, report.tokens, 'size:' .. queue, size)
  end
end
