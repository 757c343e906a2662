-- Ends waits for producers that have lasted too long, and takes what has expired off the lists.
-- args: all (true: every wait is over), limit
-- Returns 1 if there is more to do.
-- include guard
-- include lanes
-- include revision

-- A wait is over only when all that was sent before its deadline has been read. So a moment is
-- marked, and deadlines up to it are acted on once the input has been judged up to it.
local function read_until()
  if args.all then return '+inf' end
  if not call('ZRANGEBYSCORE', key.timeouts, '-inf', now, 'LIMIT', 0, 1)[1] then return nil end
  if inbox_length() == 0 then call('HSETNX', key.meta, 'mark', now) end
  local mark = call('HGET', key.meta, 'mark')
  for _, priority in ipairs(PRIORITIES) do
    if not mark or oldest_unread(priority, mark) then return nil end
  end
  return mark
end

local horizon = read_until()
local over = horizon and call('ZRANGEBYSCORE', key.timeouts, '-inf', horizon, 'LIMIT', 0, args.limit) or {}
for _, job in ipairs(over) do
  local document, slot = locate(job)
  local open = call('HGET', document, 'open')
  if open and slot == DOCUMENT then
    call('HSET', document, 'timed_out', 1)
    if open == '0' then schedule('finalize', job, 0) end
  elseif open then
    schedule('regenerate', job, 0)
  end
  call('ZREM', key.timeouts, job)
end
if horizon and #over < args.limit then call('HDEL', key.meta, 'mark') end

local parked = call('ZRANGEBYSCORE', key.parked, '-inf', now, 'LIMIT', 0, args.limit)
for _, job in ipairs(parked) do
  local left = call('PTTL', (locate(job)))
  if left == -2 then
    call('ZREM', key.parked, job)
  else
    call('ZADD', key.parked, now + math.max(left, 60000), job)
  end
end

-- One step of a round that never ends. Redis does not say when a key expires.
local from = call('HGET', key.meta, 'sweep:reviewed') or '0'
local cursor, reviewed = unpack(call('ZSCAN', key.reviewed, from, 'COUNT', args.limit))
if cursor ~= from then call('HSET', key.meta, 'sweep:reviewed', cursor) end
for job in pairs(to_table(reviewed)) do
  if call('EXISTS', (locate(job))) == 0 then call('ZREM', key.reviewed, job) end
end

for _, revision in ipairs(call('ZRANGEBYSCORE', key.spent_revisions, '-inf', now)) do
  if tonumber(revision) < highest_expired() then call('ZREM', key.spent_revisions, revision) end
end
return (#over == args.limit or #parked == args.limit) and 1 or 0
