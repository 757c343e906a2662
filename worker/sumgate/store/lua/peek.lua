-- Reads what is stored about some chunks.
-- args: jobs
-- Returns, for each, {count, language, assumed, profile, state, version}, or nil if its document
-- is unknown.
local found = {}
for i, job in ipairs(args.jobs) do
  local document, slot = locate(job)
  local fields =
    call('HMGET', document, 'count', 'language', 'assumed', 'profile', 's:' .. slot, 'v:' .. slot)
  found[i] = fields[1] and fields
end
return found
