-- Decides which wake-ups a worker should send, and what it should wait for.
-- args: queues ({name, gate}), free (its idle slots), lease, token, and those of include/gate.lua
-- Returns {{queue, wake-ups, ...}, milliseconds to wait at most, {stream, id, ...} to watch}.
-- include input
-- include tokens
-- include turns
-- include gate
-- A worker surveys at least once a second.
local SERVED_FOR = 4000
local wakes, watch, wait, free = {}, {}, 1000, args.free

local function look_at_input()
  if intake_paused() then return {ready = 0} end
  local waiting, lanes = look_at_lanes(args.lease)
  if next(waiting) then return {ready = 1} end
  watch = lanes
  return {ready = 0}
end

for _, queue in ipairs(args.queues) do
  if queue.gate and call('PTTL', key.served .. queue.name) < SERVED_FOR / 2 then
    call('SET', key.served .. queue.name, queue.gate, 'PX', SERVED_FOR)
  end
end

local jobs = false
for _, queue in ipairs(args.queues) do
  jobs = jobs or queue.name ~= 'judge'
  local token = key.wake .. queue.name
  if free == 0 or call('EXISTS', token) == 1 then
    wait = math.min(wait, args.token / 2)
  else
    local terms = queue.name == 'judge' and look_at_input() or look(queue.name, queue.gate)
    local count = math.min(terms.ready, free)
    if count > 0 then
      call('SET', token, 1, 'PX', args.token)
      wakes[#wakes + 1] = queue.name
      wakes[#wakes + 1] = count
      free = free - count
    end
    wait = math.min(wait, count > 0 and args.token / 2 or terms.wait or wait)
  end
end

if jobs then
  local last = call('XREVRANGE', key.bell, '+', '-', 'COUNT', 1)[1]
  watch[#watch + 1] = key.bell
  watch[#watch + 1] = last and last[1] or '0-0'
end
return {wakes, math.max(wait, 1), watch}
