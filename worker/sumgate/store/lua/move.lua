-- Gives back a claimed job whose call is for another server, to wait in that one's lane.
-- args: queue, job, fence, and optionally server (the one that it leaves) and role
-- include document
-- include breaker
-- include guard
if args.server then end_call(args.server, args.fence) end
local document, slot, version = locate(args.job)
if version ~= args.fence then return end
call('HDEL', document.hash, 'n:' .. slot)
unschedule(args.job)
schedule(document, args.job, args.queue, 0, args.role)
