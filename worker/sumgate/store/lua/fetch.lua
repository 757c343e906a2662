-- Reads what is stored about some chunks, until their size is enough for one go.
-- args: jobs, max_bytes, run (optional: only its chunks)
-- Returns a row for each job that it came to: {1 if its run is cancelled, base revision, count,
--   language, assumed, profile, context, state, version}, or the first two if its document is unknown.
-- include state
-- include revision
local rows, bytes = {}, 0
for i, job in ipairs(args.jobs) do
  local document, slot, name = locate(job)
  local count, base, language, assumed, profile, context, run, version = unpack(call(
    'HMGET', document, 'count', 'base', 'language', 'assumed', 'profile', 'context', 'run', 'v:' .. slot))
  base = base_of(name, count, base)
  if slot == DOCUMENT or (args.run and run ~= args.run) then version = false end
  local state = version and read_state(document, slot) or ''
  local cancelled = version and run and call('HEXISTS', key.run .. run, 'cancelled') or 0
  rows[i] = count and {cancelled, base, count, language, assumed, profile, context, state, version}
    or {0, base}
  bytes = bytes + #state + #(context or '')
  if bytes >= args.max_bytes then break end
end
return rows
