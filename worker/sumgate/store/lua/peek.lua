-- Reads what is stored about some chunks.
-- args: jobs
-- Returns, for each, {count, language, assumed, profile, state, version}, or nil if its document
-- is unknown.
-- include state
local found = {}
for i, job in ipairs(args.jobs) do
  local document, slot = locate(job)
  local count, language, assumed, profile, version =
    unpack(call('HMGET', document, 'count', 'language', 'assumed', 'profile', 'v:' .. slot))
  found[i] = count and {count, language, assumed, profile, read_state(document, slot), version}
end
return found
