-- Takes results that have just passed the retention: removes the read ones, and lists the others.
-- args: after (where the last page ended), results ({id, document, notice})
-- include results
local aged, passed, given_up, has_reader =
  unpack(call('HMGET', key.meta, 'aged', 'passed', 'given_up', 'stream_has_reader'))
if (aged or '0-0') ~= args.after or has_group(key.output) then return end

for _, result in ipairs(args.results) do
  local id, name = result.id, result.document
  local read_up_to = math.max(passed or 0, call('ZSCORE', key.fetched, name) or 0)
  -- `wait` and `get` never return a notice to forget, so only a reader of the stream is owed one.
  local wanted = not given_up and (has_reader or not result.notice)
  if not wanted or place(id) <= read_up_to or call('ZSCORE', key.read, id) then
    remove_result(id)
  elseif call('XRANGE', key.output, id, id)[1] then
    call('HSETNX', key.overdue, id, string.format('%s %d', name, now))
    call('ZADD', key.overdue_by_document, 0, overdue_member(name, id))
  end
end
call('HSET', key.meta, 'aged', args.results[#args.results].id)
