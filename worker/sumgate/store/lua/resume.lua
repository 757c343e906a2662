-- Lets a queue go on.
-- args: queue, gates (those whose breaker should probe now)
-- Returns 1 if the queue was paused.
local was_paused = call('HDEL', key.paused, args.queue)
for _, gate in ipairs(args.gates) do
  if call('HEXISTS', key.gate .. gate, 'open_until') == 1 then
    call('HSET', key.gate .. gate, 'open_until', now)
  end
end

-- A probe needs a job that is due: cut one's back-off short, but never a lease.
for _, priority in ipairs(#args.gates > 0 and PRIORITIES or {}) do
  local due = key.due .. lane(args.queue, priority)
  for _, job in ipairs(call('ZRANGE', due, 0, 99)) do
    local document, slot = locate(job)
    if call('HEXISTS', document, 'n:' .. slot) == 0 then
      call('ZADD', due, 'LT', now, job)
      break
    end
  end
end
ring()
return was_paused
