-- Has some servers' breakers probe now.
-- args: queue, servers
-- include document
for _, server in ipairs(args.servers) do
  local breaker = key.breaker .. server
  if call('HEXISTS', breaker, 'open_until') == 1 then call('HSET', breaker, 'open_until', now) end
end
-- A probe needs a job that is due: cut one's back-off short, but never a lease.
for _, each in ipairs(args.servers[1] and job_lanes() or {}) do
  for _, job in ipairs(each.queue == args.queue and call('ZRANGE', each.due, 0, 99) or {}) do
    local document, slot = locate(job)
    if call('HEXISTS', document.hash, 'n:' .. slot) == 0 then
      call('ZADD', each.due, 'LT', now, job)
      break
    end
  end
end
ring()
