-- The input. If a producer has given one of its keys another type, that is passed over here, and
-- named in the judges' log.
-- include lanes
local function inbox_length()
  return tonumber(redis.pcall('LLEN', key.inbox)) or 0
end

-- Returns a lane's key, and its length if it can be a stream.
local function input_lane(priority)
  local stream = lane(key.input, priority)
  return stream, tonumber(redis.pcall('XLEN', stream))
end

local function unread(priority)
  return (select(2, input_lane(priority)) or 0) + (priority == 'normal' and inbox_length() or 0)
end

local function oldest_unread(priority, latest)
  local entry = redis.pcall('XRANGE', lane(key.input, priority), '-', latest, 'COUNT', 1)[1]
  return entry and entry[1]
end

-- The judge says what is wrong with a priority that can't be read.
local function stated_priority(message)
  if not string.find(message, '"priority"', 1, true) then return 'normal' end
  local read, fields = pcall(cjson.decode, message)
  return read and type(fields) == 'table' and RANKS[fields.priority] and fields.priority or 'normal'
end

-- The last entry that judges were given. Makes their group if Redis has lost it.
local function cursor_of(stream)
  for _, group in ipairs(groups_of(stream)) do
    if group.name == JUDGES then return group['last-delivered-id'] end
  end
  call('XGROUP', 'CREATE', stream, JUDGES, '0', 'MKSTREAM')
  return '0-0'
end

-- The oldest entry whose judge has not been heard of for a lease: {id, _, _, deliveries}.
local function abandoned(stream)
  return call('XPENDING', stream, JUDGES, 'IDLE', setting.lease, '-', '+', 1)[1]
end

-- Returns the set of priorities that have something for a judge, and {{stream, id}, ...} to watch
-- for more. Both are empty while intake is paused.
local function look_at_input()
  local waiting, watch = {}, {}
  local paused = call('HEXISTS', key.paused, 'judge') + call('EXISTS', key.held_up) > 0
  for _, priority in ipairs(paused and {} or PRIORITIES) do
    local stream, length = input_lane(priority)
    local cursor = '0-0'
    -- A lane that nobody uses is not made.
    if length and (priority == 'normal' or length > 0) then
      cursor = cursor_of(stream)
      waiting[priority] = abandoned(stream) or call('XRANGE', stream, '(' .. cursor, '+', 'COUNT', 1)[1]
    end
    if length then table.insert(watch, {stream, cursor}) end
  end
  return waiting, watch
end
