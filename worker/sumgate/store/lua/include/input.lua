-- The lanes of the input, and the judges' group on each.

-- The priority that a message states. The judge says what is wrong with one that can't be read.
local function stated_priority(message)
  if not string.find(message, '"priority"', 1, true) then return 'normal' end
  local read, fields = pcall(cjson.decode, message)
  for _, priority in ipairs(PRIORITIES) do
    if read and type(fields) == 'table' and fields.priority == priority then return priority end
  end
  return 'normal'
end

-- The last entry that judges were given. Makes their group if Redis has lost it.
local function input_cursor(stream)
  if call('EXISTS', stream) == 1 then
    for _, flat in ipairs(call('XINFO', 'GROUPS', stream)) do
      local group = to_table(flat)
      if group.name == JUDGES then return group['last-delivered-id'] end
    end
  end
  call('XGROUP', 'CREATE', stream, JUDGES, '0', 'MKSTREAM')
  return '0-0'
end

local function intake_paused()
  return call('HEXISTS', key.paused, 'judge') == 1 or call('EXISTS', key.held_up) == 1
end

-- The oldest entry whose judge has not been heard of for a lease: {id, _, _, deliveries}.
local function abandoned(stream, lease)
  return call('XPENDING', stream, JUDGES, 'IDLE', lease, '-', '+', 1)[1]
end

-- Returns the set of priorities that have something for a judge, and {stream, id, ...} to watch.
local function look_at_lanes(lease)
  local waiting, watch = {}, {}
  for _, priority in ipairs(PRIORITIES) do
    local stream, length = input_lane(priority)
    local cursor = '0-0'
    -- A lane that nobody uses is not made.
    if priority == 'normal' or (length or 0) > 0 then
      cursor = input_cursor(stream)
      waiting[priority] =
        abandoned(stream, lease) or call('XRANGE', stream, '(' .. cursor, '+', 'COUNT', 1)[1]
    end
    if length then
      watch[#watch + 1] = stream
      watch[#watch + 1] = cursor
    end
  end
  return waiting, watch
end
