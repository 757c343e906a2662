-- Decides which wake-ups a worker should send, and what it should wait for.
-- args: queues, free (its idle slots), lease, token, and those of include/limits.lua
-- Returns {{queue, wake-ups, ...}, milliseconds to wait at most, {stream, id, ...} to watch}.
-- include input
-- include limits
local wakes, watch, wait, free = {}, {}, 1000, args.free

-- How many tasks would find work, and else how long to wait.
local function ready(queue)
  if queue == 'judge' then
    if intake_paused() then return 0 end
    local waiting, lanes = look_at_lanes(args.lease)
    if next(waiting) then return 1 end
    watch = lanes
    return 0
  end
  local count, offers, later = 0, look(queue)
  for _, offer in ipairs(offers) do count = count + offer.ready end
  return count, later
end

local jobs = false
for _, queue in ipairs(args.queues) do
  jobs = jobs or queue ~= 'judge'
  local token = key.wake .. queue
  if free == 0 or call('EXISTS', token) == 1 then
    wait = math.min(wait, args.token / 2)
  else
    local count, later = ready(queue)
    count = math.min(count, free)
    if count > 0 then
      call('SET', token, 1, 'PX', args.token)
      wakes[#wakes + 1] = queue
      wakes[#wakes + 1] = count
      free = free - count
    end
    wait = sooner(wait, count > 0 and args.token / 2 or later)
  end
end

if jobs then
  local last = call('XREVRANGE', key.bell, '+', '-', 'COUNT', 1)[1]
  watch[#watch + 1] = key.bell
  watch[#watch + 1] = last and last[1] or '0-0'
end
return {wakes, math.max(wait, 1), watch}
