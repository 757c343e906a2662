-- Gives back a claimed job whose call is for another server, to wait in that one's lane.
-- args: queue, job, fence, and optionally server (the one that it leaves) and role
-- include guard
-- include lanes
-- include breaker
if args.server then end_call(args.server, args.fence) end
local document, slot = locate(args.job)
if call('HGET', document, 'v:' .. slot) == args.fence then
  call('HDEL', document, 'n:' .. slot)
  unschedule(args.job)
  schedule(args.queue, args.job, 0, args.role)
end
