-- A queue has a lane for each priority and route, so that no server's jobs stand before another's.
-- The names are those of `Route` in models/work.py: <queue>[@<profile>][/<role>][:<priority>].
local known_lanes

local function job_lanes()
  if known_lanes then return known_lanes end
  known_lanes = {}
  for _, queue in ipairs(QUEUES) do
    for _, priority in ipairs(PRIORITIES) do
      table.insert(known_lanes, {name = lane(queue, priority), route = queue, queue = queue, priority = priority})
    end
  end
  for _, name in ipairs(call('SMEMBERS', key.lanes)) do
    local route, queue, priority = string.match(name, '^((%a+)[^:]+):?(%a*)$')
    priority = priority == '' and 'normal' or priority
    table.insert(known_lanes, {name = name, route = route, queue = queue, priority = priority})
  end
  return known_lanes
end

local scheduled = false

-- Where a job waits: by its document's priority and profile, and by a role if it has been moved.
local function lane_of(queue, job, role)
  local priority, profile = unpack(call('HMGET', (locate(job)), 'priority', 'profile'))
  local route = queue .. (profile and '@' .. profile or '') .. (role and '/' .. role or '')
  return lane(route, priority or 'normal'), route
end

local function schedule(queue, job, delay, role)
  local name, route = lane_of(queue, job, role)
  if route ~= queue and call('SADD', key.lanes, name) == 1 then known_lanes = nil end
  call('ZADD', key.due .. name, now + delay, job)
  call('ZADD', key.waiting .. name, 'NX', now, job)
  if not scheduled then ring() end
  scheduled = true
end

local function is_scheduled(job)
  for _, each in ipairs(job_lanes()) do
    if call('ZSCORE', key.due .. each.name, job) then return true end
  end
end

-- A job that stays in its lane through an outage keeps the time that it began to wait.
local function unschedule(job, stays_in)
  for _, each in ipairs(job_lanes()) do
    if call('ZREM', key.due .. each.name, job) == 1 and each.name ~= stays_in then
      call('ZREM', key.waiting .. each.name, job)
    end
  end
end
