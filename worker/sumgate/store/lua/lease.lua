-- Renews leases, or gives their jobs back: to their own lanes, or to that of another role's server.
-- args: claims ({lane, server, job, fence}), back, to (optional: queue, role)
-- include document
-- include breaker
local ends = args.back and now or now + setting.lease
for _, claim in ipairs(args.claims) do
  local document, slot, version = locate(claim.job)
  if claim.server and args.to then end_call(claim.server, claim.fence) end
  if claim.server then call('ZADD', key.calls .. claim.server, 'XX', ends, claim.fence) end
  if version == claim.fence then
    call('ZADD', key.due .. claim.lane, 'XX', ends, claim.job)
    if args.back then call('HDEL', document.hash, 'n:' .. slot) end
    if args.to and unschedule(claim.job) then schedule(document, claim.job, args.to.queue, 0, args.to.role) end
  end
end
if args.back then ring() end
