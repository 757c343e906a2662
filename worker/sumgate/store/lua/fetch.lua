-- Reads the chunks that some jobs name, for an operator, until their size is enough for one go.
-- args: jobs, max_bytes, run (optional: only its chunks)
-- Returns {how many jobs were looked at, {{job, state, version, language, cancelled}, ...}}.
-- include state
local found, bytes = {}, 0
for i, job in ipairs(args.jobs) do
  local document, slot = locate(job)
  local version, language, run = unpack(call('HMGET', document, 'v:' .. slot, 'language', 'run'))
  if version and slot ~= DOCUMENT and (not args.run or run == args.run) then
    local state = read_state(document, slot) or ''
    local cancelled = run and call('HEXISTS', key.run .. run, 'cancelled') or 0
    found[#found + 1] = {job, state, version, language, cancelled}
    bytes = bytes + #state
    if bytes >= args.max_bytes then return {i, found} end
  end
end
return {#args.jobs, found}
