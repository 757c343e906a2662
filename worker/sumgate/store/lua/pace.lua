-- How many chunks have ended lately. Two marks in `meta` take turns, each "<time> <total>".
-- args: fields (the counts of chunks), window, mark (true: move the marks on if it is time)
-- Returns {chunks, milliseconds} since the older mark, or nil if there is none.
local total = 0
for _, count in ipairs(call('HMGET', key.counts, unpack(args.fields))) do
  total = total + (count or 0)
end

local function since(mark)
  local time, counted = string.match(mark, '(%d+) (%d+)')
  return {total - counted, now - time}
end

local older, newer = unpack(call('HMGET', key.meta, 'pace_from', 'pace_next'))
local age = newer and since(newer)[2] or math.huge
if args.mark and age > args.window then
  local mark = string.format('%d %d', now, total)
  -- A time without workers says nothing of their pace.
  older = age > 2 * args.window and mark or newer
  call('HSET', key.meta, 'pace_from', older, 'pace_next', mark)
end
return older and since(older)
