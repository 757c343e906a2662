-- One look at the fleet. It writes nothing, so a full Redis still answers it.
-- Returns {now, {{route, priority, backlog, waiting since}, ...}, timeouts, {{server, breaker, calls}, ...},
--   tokens today, counts, paused, held up, workers, dead letters, parked, {held, since},
--   {overdue results, overdue held chunks, 1 if a dead letter is overdue}}.
-- include lanes
-- include tokens
local queues = {}
for _, priority in ipairs(PRIORITIES) do
  local _, length = input_lane(priority)
  local first = oldest_unread(priority, '+')
  local unread = (length or 0) + (priority == 'normal' and inbox_length() or 0)
  queues[#queues + 1] = {'judge', priority, unread, first and string.match(first, '%d+') or false}
end
for _, each in ipairs(job_lanes()) do
  local since = call('ZRANGE', key.waiting .. each.name, 0, 0, 'WITHSCORES')[2]
  queues[#queues + 1] = {each.route, each.priority, call('ZCARD', key.due .. each.name), since or false}
end

local servers = {}
for i, server in ipairs(call('ZRANGE', key.servers, 0, -1)) do
  local id = cjson.decode(server).id
  servers[i] = {server, call('HGETALL', key.breaker .. id), call('ZCOUNT', key.calls .. id, '(' .. now, '+inf')}
end

local old = math.max(now - (call('HGET', key.meta, 'retention') or now), 0)
local overdue = {
  call('ZCARD', key.overdue_by_document), call('ZCOUNT', key.held, '-inf', old),
  #call('XRANGE', key.dead, '-', old, 'COUNT', 1),
}

return {
  now, queues, call('ZCARD', key.timeouts), servers, tokens_today(),
  call('HGETALL', key.counts), call('HKEYS', key.paused), call('HGETALL', key.held_up),
  call('ZRANGEBYSCORE', key.workers, '(' .. now, '+inf'),
  call('XLEN', key.dead), call('ZCARD', key.parked),
  {call('ZCARD', key.held), call('ZRANGE', key.held, 0, 0, 'WITHSCORES')[2] or now},
  overdue,
}
