-- Puts a worker on a list for a while, and reads that list.
-- args: list, worker and ttl (both optional; a ttl of 0 takes it off the list)
if args.worker then
  call('ZREMRANGEBYSCORE', args.list, '-inf', now)
  call('ZADD', args.list, now + args.ttl, args.worker)
end
return call('ZRANGEBYSCORE', args.list, '(' .. now, '+inf')
