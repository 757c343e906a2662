-- Whose turn it is at the input or at a server. The highest priority that waits goes first, but one
-- that has been passed over nine times running has the tenth turn, so that none starves.
local MAX_PASSED_OVER = 9

-- `waiting` is the set of priorities that have work. Returns them in order, and the set of those
-- that are owed a turn.
local function in_turn(place, waiting)
  local order, owed = {}, {}
  for _, priority in ipairs(PRIORITIES) do
    if waiting[priority] then
      local passed = #order > 0 and tonumber(call('HGET', key.turns, place .. ':' .. priority)) or 0
      owed[priority] = passed >= MAX_PASSED_OVER
      table.insert(order, owed[priority] and 1 or #order + 1, priority)
    end
  end
  return order, owed
end

local function take_turn(place, waiting, taken)
  local below = false
  for _, priority in ipairs(PRIORITIES) do
    if priority == taken or not waiting[priority] then
      call('HDEL', key.turns, place .. ':' .. priority)
    elseif below then
      call('HINCRBY', key.turns, place .. ':' .. priority, 1)
    end
    below = below or priority == taken
  end
end
