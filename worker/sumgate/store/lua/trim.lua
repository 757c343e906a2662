-- Trims one stream a step, and holds up intake while a consumer group is too far behind.
-- args: stream, max_unread, early (memory is short), sink_prefix, dropped (the count's
--   field, less the sink)
-- Returns {1 if there is more to do, the group that holds up intake, events that sinks have lost}.
local stream = args.stream

local function before(a, b)
  local a_time, a_number = string.match(a, '(%d+)-(%d+)')
  local b_time, b_number = string.match(b, '(%d+)-(%d+)')
  if a_time ~= b_time then return tonumber(a_time) < tonumber(b_time) end
  return tonumber(a_number) < tonumber(b_number)
end

local function after(id)
  local time, number = string.match(id, '(%d+)-(%d+)')
  return time .. '-' .. (number + 1)
end

if call('TYPE', stream).ok ~= 'stream' then
  call('HDEL', key.held_up, stream)
  return {0, false, 0}
end

-- Where each group's unfinished reading starts. Sinks hold nothing back: theirs is counted.
local floor, slowest, sinks = nil, false, {}
for _, flat in ipairs(call('XINFO', 'GROUPS', stream)) do
  local group = to_table(flat)
  local from = call('XPENDING', stream, group.name)[2] or after(group['last-delivered-id'])
  if stream == key.events and string.sub(group.name, 1, #args.sink_prefix) == args.sink_prefix then
    sinks[group.name] = {from = from, delivered = group['last-delivered-id']}
  elseif not floor or before(from, floor) then
    floor, slowest = from, group.name
  end
end

-- The output's last group has just been removed. What was not read is trim_results.lua's to keep.
if stream == key.output and not floor then return {0, false, 0} end

local cut = math.max(now - retention(), 0) .. '-0'
if floor and before(floor, cut) then
  cut = floor
elseif floor and (args.early or call('XLEN', stream) > args.max_unread) then
  -- What every reader has had goes early. A sink keeps what it lacks until that is old.
  for _, sink in pairs(sinks) do
    if before(sink.from, floor) then floor, slowest = sink.from, false end
  end
  if before(cut, floor) then cut = floor end
end

-- With sinks behind the cut, go a page at a time, to count exactly what each of them loses.
local dropped, behind = 0, false
for _, sink in pairs(sinks) do behind = behind or before(sink.from, cut) end
local page = behind and call('XRANGE', stream, '-', '(' .. cut, 'COUNT', 20) or {}
for _, entry in ipairs(page) do
  for name, sink in pairs(sinks) do
    if call('XACK', stream, name, entry[1]) == 1 or before(sink.delivered, entry[1]) then
      local count = to_table(entry[2]).count or 0
      call('HINCRBY', key.counts, args.dropped .. string.sub(name, #args.sink_prefix + 1), count)
      dropped = dropped + count
    end
  end
end
if #page > 0 then cut = after(page[#page][1]) end

local removed = #page == 0 and call('XTRIM', stream, 'MINID', '~', cut, 'LIMIT', 2000) or 0
if removed == 0 then removed = call('XTRIM', stream, 'MINID', cut) end
if removed > 0 then return {1, call('HGET', key.held_up, stream), dropped} end

if slowest and call('XLEN', stream) > args.max_unread then
  call('HSET', key.held_up, stream, slowest)
  return {0, slowest, dropped}
end
call('HDEL', key.held_up, stream)
return {0, false, dropped}
