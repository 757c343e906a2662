local scheduled = false

-- The part of a queue in which a job's document has its place.
local function lane_of(queue, job)
  return lane(queue, call('HGET', (locate(job)), 'priority') or 'normal')
end

local function schedule(queue, job, delay)
  local name = lane_of(queue, job)
  call('ZADD', key.due .. name, now + delay, job)
  call('ZADD', key.waiting .. name, 'NX', now, job)
  if not scheduled then ring() end
  scheduled = true
end

-- A job that stays in its lane through an outage keeps the time that it began to wait.
local function unschedule(job, stays_in)
  for _, queue in ipairs(QUEUES) do
    for _, priority in ipairs(PRIORITIES) do
      local name = lane(queue, priority)
      if call('ZREM', key.due .. name, job) == 1 and name ~= stays_in then
        call('ZREM', key.waiting .. name, job)
      end
    end
  end
end
