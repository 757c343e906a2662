-- The ceiling on tokens a minute. A call sets an estimate aside, and ends by counting what it used.
local FIRST_GUESS, BYTES_A_TOKEN = 1000, 3
local second = math.floor(now / 1000)

-- As many as the queue's last call used, and more if this job is larger. Also returns its bytes.
local function estimate(queue, job)
  local document, slot = locate(job)
  local size = call('HSTRLEN', document, 's:' .. slot)
  local used, last_size = unpack(call('HMGET', key.gate .. 'model', 'used:' .. queue, 'size:' .. queue))
  local more = math.max(size - (tonumber(last_size) or 0), 0)
  return (tonumber(used) or FIRST_GUESS) + math.ceil(more / BYTES_A_TOKEN), size
end

local function tokens_this_minute()
  local total = 0
  for at, tokens in pairs(to_table(call('HGETALL', key.spent))) do
    if tonumber(at) >= second - 60 then total = total + tokens end
  end
  for fence, entry in pairs(to_table(call('HGETALL', key.reserved))) do
    if tonumber(call('ZSCORE', key.calls .. 'model', fence) or 0) > now then
      total = total + string.match(entry, '%d+')
    end
  end
  return total
end

local function reserve(queue, job, fence)
  -- Dead workers leave theirs behind.
  for _, other in ipairs(call('HKEYS', key.reserved)) do
    if not call('ZSCORE', key.calls .. 'model', other) then call('HDEL', key.reserved, other) end
  end
  local tokens, size = estimate(queue, job)
  call('HSET', key.reserved, fence, string.format('%d %d %s', tokens, size, queue))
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
    local size, queue = string.match(entry, ' (%d+) (.+)')
    call('HSET', key.gate .. 'model', 'used:' .. queue, report.tokens, 'size:' .. queue, size)
  end
end
