-- One look at the fleet. It writes nothing, so a full Redis still answers it.
-- args: gates
-- Returns {now, {{queue, priority, backlog, waiting since}, ...}, {{gate, calls}, ...},
--   counts, paused, held up, workers, dead letters, timeouts, parked, {held, since}}.
local queues = {}
for _, priority in ipairs(PRIORITIES) do
  local _, length = input_lane(priority)
  local first = oldest_unread(priority, '+')
  local unread = (length or 0) + (priority == 'normal' and inbox_length() or 0)
  queues[#queues + 1] = {'judge', priority, unread, first and string.match(first, '%d+') or false}
  for _, queue in ipairs(QUEUES) do
    local name = lane(queue, priority)
    local since = call('ZRANGE', key.waiting .. name, 0, 0, 'WITHSCORES')[2]
    queues[#queues + 1] = {queue, priority, call('ZCARD', key.due .. name), since or false}
  end
end

local gates = {}
for i, gate in ipairs(args.gates) do
  gates[i] = {call('HGETALL', key.gate .. gate), call('ZCOUNT', key.calls .. gate, '(' .. now, '+inf')}
end

return {
  now, queues, gates,
  call('HGETALL', key.counts), call('HKEYS', key.paused), call('HGETALL', key.held_up),
  call('ZRANGEBYSCORE', key.workers, '(' .. now, '+inf'),
  call('XLEN', key.dead), call('ZCARD', key.timeouts), call('ZCARD', key.parked),
  {call('ZCARD', key.held), call('ZRANGE', key.held, 0, 0, 'WITHSCORES')[2] or now},
}
