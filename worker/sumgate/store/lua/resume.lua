-- Lets a queue go on.
-- args: queue, servers (those whose breaker should probe now)
-- Returns 1 if the queue was paused.
-- include lanes
local was_paused = call('HDEL', key.paused, args.queue)
for _, server in ipairs(args.servers) do
  if call('HEXISTS', key.breaker .. server, 'open_until') == 1 then
    call('HSET', key.breaker .. server, 'open_until', now)
  end
end

-- A probe needs a job that is due: cut one's back-off short, but never a lease.
for _, each in ipairs(#args.servers > 0 and job_lanes() or {}) do
  local due = key.due .. each.name
  for _, job in ipairs(each.queue == args.queue and call('ZRANGE', due, 0, 99) or {}) do
    local document, slot = locate(job)
    if call('HEXISTS', document, 'n:' .. slot) == 0 then
      call('ZADD', due, 'LT', now, job)
      break
    end
  end
end
ring()
return was_paused
