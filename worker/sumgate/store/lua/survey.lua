-- Decides which wake-ups a worker should send, and what it should wait for.
-- args: queues, free (its idle slots), and routes for include/limits.lua
-- Returns {{{queue, wake-ups}, ...}, milliseconds to wait at most, {{stream, id}, ...} to watch}.
-- include input
-- include limits
-- After a wake-up, nobody sends another for that queue for this long. A lost one heals then.
local TOKEN = 50
local wakes, watch, free = {}, {}, args.free

-- How many tasks would find work.
local function ready(queue)
  if queue == 'judge' then
    local waiting
    waiting, watch = look_at_input()
    return next(waiting) and 1 or 0
  end
  local count = 0
  for _, offer in ipairs(look(queue)) do count = count + offer.ready end
  return count
end

for _, queue in ipairs(args.queues) do
  local busy = free == 0 or call('EXISTS', key.wake .. queue) == 1
  local count = busy and 0 or math.min(ready(queue), free)
  if count > 0 then
    call('SET', key.wake .. queue, 1, 'PX', TOKEN)
    table.insert(wakes, {queue, count})
    free = free - count
  end
  if busy or count > 0 then none_for(TOKEN / 2) end
end

if #args.queues > 1 or args.queues[1] ~= 'judge' then
  local last = call('XREVRANGE', key.bell, '+', '-', 'COUNT', 1)[1]
  table.insert(watch, {key.bell, last and last[1] or '0-0'})
end
-- Redis times blocked clients only about ten times a second, so a short wait is a sleep.
return {wakes, look_again, look_again > TOKEN and watch or {}}
