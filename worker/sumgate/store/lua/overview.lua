-- One look at the fleet. It writes nothing, so a full Redis still answers it.
-- args: queues (those of jobs), gates
-- Returns {now, {{backlog, waiting since}, ...} with the input first, {{gate, calls}, ...},
--   counts, paused, held up, workers, dead letters, timeouts, parked}.
local first = call('XRANGE', key.input, '-', '+', 'COUNT', 1)[1]
local queues = {
  {call('XLEN', key.input) + inbox_length(), first and string.match(first[1], '%d+') or false},
}
for i, queue in ipairs(args.queues) do
  local since = call('ZRANGE', key.waiting .. queue, 0, 0, 'WITHSCORES')[2]
  queues[i + 1] = {call('ZCARD', key.due .. queue), since or false}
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
}
