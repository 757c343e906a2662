-- What waits, in one look, so that nothing is missed on its way from one place to the next.
-- Returns {{{route, priority, how much, since when}, ...}, how many wait for a producer}.
-- include input
local lanes = {}
for i, priority in ipairs(PRIORITIES) do
  local first = oldest_unread(priority, '+')
  lanes[i] = {'judge', priority, unread(priority), first and first:match('%d+') or now}
end
for _, each in ipairs(job_lanes()) do
  local since = call('ZRANGE', each.waiting, 0, 0, 'WITHSCORES')[2]
  table.insert(lanes, {each.route, each.priority, call('ZCARD', each.due), since or now})
end
return {lanes, call('ZCARD', key.timeouts)}
