-- Reads what is stored about some chunks.
-- args: jobs
-- Returns, for each, {base revision, count, language, assumed, profile, state, version}, or only
-- the first of these if its document is unknown.
-- include state
-- include revision
local found = {}
for i, job in ipairs(args.jobs) do
  local document, slot = locate(job)
  local count, language, assumed, profile, version =
    unpack(call('HMGET', document, 'count', 'language', 'assumed', 'profile', 'v:' .. slot))
  local base = base_of(string.sub(document, #key.document + 1))
  found[i] = count and {base, count, language, assumed, profile, read_state(document, slot), version}
    or {base}
end
return found
