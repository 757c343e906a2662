-- Renews leases, or hands them back.
-- args: claims ({lane, server, job, fence}), lease (0 hands them back)
-- include document
for _, claim in ipairs(args.claims) do
  local document, slot, version = locate(claim.job)
  if version == claim.fence then
    call('ZADD', key.due .. claim.lane, 'XX', now + args.lease, claim.job)
    if args.lease == 0 then call('HDEL', document.hash, 'n:' .. slot) end
  end
  if claim.server then call('ZADD', key.calls .. claim.server, 'XX', now + args.lease, claim.fence) end
end
if args.lease == 0 then ring() end
