-- Says that a worker is alive, and lists those that are.
-- args: worker and ttl (both optional; a ttl of 0 takes it off the list)
if args.worker then
  call('ZREMRANGEBYSCORE', key.workers, '-inf', now)
  call('ZADD', key.workers, now + args.ttl, args.worker)
end
return call('ZRANGEBYSCORE', key.workers, '(' .. now, '+inf')
