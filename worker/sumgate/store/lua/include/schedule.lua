local scheduled = false

local function schedule(queue, job, delay)
  call('ZADD', key.due .. queue, now + delay, job)
  call('ZADD', key.waiting .. queue, 'NX', now, job)
  if not scheduled then ring() end
  scheduled = true
end

-- A job that stays in its queue through an outage keeps the time that it began to wait.
local function unschedule(job, still_waiting)
  for _, queue in ipairs({'regenerate', 'translate', 'finalize'}) do
    if call('ZREM', key.due .. queue, job) == 1 and not still_waiting then
      call('ZREM', key.waiting .. queue, job)
    end
  end
end
