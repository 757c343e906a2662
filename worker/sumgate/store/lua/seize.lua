-- Takes over a cancelled run's documents: they wait for no more chunks, and a title call in
-- flight is fenced out. They stay due, so a worker closes any that the caller does not.
-- args: jobs, run, fence
-- Returns {{document, language, revision}, ...} for those that can be published now.
-- include guard
-- include lanes
local seized = {}
for _, job in ipairs(args.jobs) do
  local document, slot, name = locate(job)
  local run, open, language, revision, base =
    unpack(call('HMGET', document, 'run', 'open', 'language', 'revision', 'base'))
  if slot == DOCUMENT and run == args.run then
    if call('ZREM', key.timeouts, job) == 1 then
      call('HSET', document, 'timed_out', 1)
      if open == '0' then schedule('finalize', job, 0) end
    end
    if is_scheduled(job) then
      call('HSET', document, 'v:' .. slot, args.fence)
      seized[#seized + 1] = {name, language, revision or base}
    end
  end
end
return seized
