-- Ends waits for producers that have lasted too long, and takes what has expired off the lists.
-- args: all (true: every wait is over)
-- Returns 1 if there is more to do.
-- include input
-- include document
-- include guard
local more = false

local function due_in(set, time)
  local jobs = call('ZRANGEBYSCORE', set, '-inf', time, 'LIMIT', 0, PAGE_ENTRIES)
  more = more or #jobs == PAGE_ENTRIES
  return jobs
end

-- A wait is over only when all that was sent before its deadline has been read. So a moment is
-- marked, and deadlines up to it are acted on once the input has been judged up to it.
local function read_until()
  if call('ZCOUNT', key.timeouts, '-inf', now) == 0 then return nil end
  if inbox_length() == 0 then call('HSETNX', key.meta, 'mark', now) end
  local mark = call('HGET', key.meta, 'mark')
  for _, priority in ipairs(PRIORITIES) do
    if not mark or oldest_unread(priority, mark) then return nil end
  end
  return mark
end

local horizon = args.all and '+inf' or read_until()
for _, job in ipairs(horizon and due_in(key.timeouts, horizon) or {}) do
  local document, slot = locate(job)
  call('ZREM', key.timeouts, job)
  if document.count and slot == DOCUMENT then
    update(document, {timed_out = '1'})
    close_if_ready(document)
  elseif document.count then
    schedule(document, job, 'regenerate', 0)
  end
end
if horizon and not more then call('HDEL', key.meta, 'mark') end

-- Redis does not say when a key expires, so these are scored by when to look.
for _, set in ipairs({key.parked, key.reviewed}) do
  for _, job in ipairs(due_in(set, now)) do
    local left = call('PTTL', locate(job).hash)
    if left == -2 then call('ZREM', set, job) else call('ZADD', set, now + math.max(left, MINUTE), job) end
  end
end
for _, revision in ipairs(call('ZRANGEBYSCORE', key.revisions, '-inf', now)) do
  if tonumber(revision) < highest_expired() then call('ZREM', key.revisions, revision) end
end
return more
