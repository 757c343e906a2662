-- Takes over a cancelled run's documents: they wait for no more chunks, and a title call in
-- flight is fenced out. They stay due, so a worker closes any that the caller does not.
-- args: jobs, run, fence
-- Returns {its facts, its state} for those that can be published now, as claim.lua does.
-- include document
-- include guard
local seized = {}
for _, job in ipairs(args.jobs) do
  local document, slot = locate(job)
  if slot == DOCUMENT and document.run == args.run and not document.status then
    if call('ZREM', key.timeouts, job) == 1 then
      update(document, {timed_out = '1'})
      close_if_ready(document)
    end
    if is_ready(document) then
      call('HSET', document.hash, 'v:' .. slot, args.fence)
      local facts = {job = job, route = 'finalize', document = document, cancelled = true}
      table.insert(seized, {cmsgpack.pack(facts), read_state(document, slot)})
    end
  end
end
return seized
