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
