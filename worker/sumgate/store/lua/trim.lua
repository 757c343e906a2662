-- Trims one stream a step, and holds up intake while a consumer group is too far behind.
-- args: stream, early (memory is short)
-- Returns {1 if there is more to do, the group that holds up intake, events that sinks have lost}.
local stream = args.stream
if call('TYPE', stream).ok ~= 'stream' then
  call('HDEL', key.held_up, stream)
  return {false, false, 0}
end

local function before(a, b)
  if place(a) ~= place(b) then return place(a) < place(b) end
  return tonumber(a:match('%d+$')) < tonumber(b:match('%d+$'))
end

local function after(id)
  return (id:gsub('%d+$', function(number) return number + 1 end))
end

-- Where each group's unfinished reading starts. Sinks hold nothing back: what they lose is counted.
local floor, slowest, sinks = nil, false, {}
for _, group in ipairs(groups_of(stream)) do
  group.from = call('XPENDING', stream, group.name)[2] or after(group['last-delivered-id'])
  if stream == key.events and group.name:sub(1, #SINK) == SINK then
    table.insert(sinks, group)
  elseif not floor or before(group.from, floor) then
    floor, slowest = group.from, group.name
  end
end

if stream == key.output then
  -- Its last group has just been removed, and what was not read is age_results.lua's to keep.
  if not floor then return {false, false, 0} end
  -- What every group has acknowledged stays read when they are gone.
  local passed = tonumber(call('HGET', key.meta, 'passed') or 0)
  if passed then call('HSET', key.meta, 'passed', math.max(passed, place(floor) - 1)) end
  call('ZREMRANGEBYSCORE', key.read, '-inf', place(floor) - 1)
end

local cut, is_long = math.max(now - retention, 0) .. '-0', call('XLEN', stream) > setting.max_unread
if floor and before(floor, cut) then
  cut = floor
elseif floor and (args.early or is_long) then
  -- What every reader has had goes early. A sink keeps what it lacks until that is old.
  for _, sink in ipairs(sinks) do
    if before(sink.from, floor) then floor, slowest = sink.from, false end
  end
  if before(cut, floor) then cut = floor end
end

-- With sinks behind the cut, go a page at a time, to count exactly what each of them loses.
local dropped, page = 0, nil
for _, sink in ipairs(sinks) do
  if before(sink.from, cut) then
    page = page or call('XRANGE', stream, '-', '(' .. cut, 'COUNT', 20)
    for _, entry in ipairs(page) do
      if call('XACK', stream, sink.name, entry[1]) == 1 or before(sink['last-delivered-id'], entry[1]) then
        local count = to_table(entry[2]).count or 0
        call('HINCRBY', key.counts, 'events_dropped|' .. sink.name:sub(#SINK + 1), count)
        dropped = dropped + count
      end
    end
  end
end
if page and page[1] then cut = after(page[#page][1]) end
-- Whole blocks go first, a limited number at a time. But what was counted must all go now.
local removed = page and 0 or call('XTRIM', stream, 'MINID', '~', cut, 'LIMIT', 2000)
if removed > 0 or call('XTRIM', stream, 'MINID', cut) > 0 then return {true, false, dropped} end

if is_long and slowest then call('HSET', key.held_up, stream, slowest) else call('HDEL', key.held_up, stream) end
return {false, is_long and slowest, dropped}
