-- The input has a lane for each priority, and a queue for each priority and route, so that no
-- server's jobs stand before another's. A lane is named <queue>[@<profile>][/<role>][:<priority>].
local function lane(name, priority)
  return priority == 'normal' and name or name .. ':' .. priority
end

local known_lanes
local function job_lanes()
  if known_lanes then return known_lanes end
  known_lanes = call('SMEMBERS', key.lanes)
  for _, name in ipairs(PLAIN_LANES) do table.insert(known_lanes, name) end
  for i, name in ipairs(known_lanes) do
    local route, queue, priority = string.match(name, '^((%a+)[^:]*):?(%a*)$')
    known_lanes[i] = {
      name = name, route = route, queue = queue, priority = priority == '' and 'normal' or priority,
      due = key.due .. name, waiting = key.waiting .. name,
    }
  end
  return known_lanes
end

local has_rung
local function ring()
  has_rung = has_rung or call('XADD', key.bell, 'MAXLEN', 1, '*', 'at', now)
end

-- A job waits by its document's priority and profile, and by a role if it has been moved.
local function lane_of(document, queue, role)
  local route = queue .. (document.profile and '@' .. document.profile or '') .. (role and '/' .. role or '')
  return lane(route, document.priority or 'normal'), route
end

local function schedule(document, job, queue, delay, role)
  local name, route = lane_of(document, queue, role)
  if route ~= queue and call('SADD', key.lanes, name) == 1 then known_lanes = nil end
  call('ZADD', key.due .. name, now + delay, job)
  call('ZADD', key.waiting .. name, 'NX', now, job)
  ring()
end

-- Returns whether it was scheduled. In the lane `stays_in` it keeps the time that it began to wait.
local function unschedule(job, stays_in)
  local found = false
  for _, each in ipairs(job_lanes()) do
    if call('ZREM', each.due, job) == 1 then
      found = true
      if each.name ~= stays_in then call('ZREM', each.waiting, job) end
    end
  end
  return found
end

-- Whose turn it is at the input or at a server. The highest priority that waits goes first, but one
-- that has been passed over nine times running has the tenth turn, so that none starves.
-- `waiting` is a set of priorities. Returns them in order, and the set of those owed a turn.
local function in_turn(at, waiting)
  local order, owed = {}, {}
  for _, priority in ipairs(PRIORITIES) do
    if waiting[priority] then
      owed[priority] = #order > 0 and tonumber(call('HGET', key.turns, at .. ':' .. priority) or 0) >= 9
      table.insert(order, owed[priority] and 1 or #order + 1, priority)
    end
  end
  return order, owed
end

local function take_turn(at, waiting, taken)
  for _, priority in ipairs(PRIORITIES) do
    if priority == taken or not waiting[priority] then
      call('HDEL', key.turns, at .. ':' .. priority)
    elseif RANKS[priority] > RANKS[taken] then
      call('HINCRBY', key.turns, at .. ':' .. priority, 1)
    end
  end
end
