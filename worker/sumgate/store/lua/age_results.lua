-- Takes results that have just passed the retention: removes the read ones, lists the others as
-- overdue, and holds up intake while too many are. If the output has a group, trim.lua does all that.
-- args: after (where the last page ended), results ({id, document, notice})
-- Returns nil if it has a group, else {the id up to which results have been aged, the last
--   millisecond that is old, 1 if intake is held up}.
if call('TYPE', key.output).ok ~= 'stream' or groups_of(key.output)[1] then
  call('UNLINK', key.overdue)
  call('HDEL', key.meta, 'aged')
  return nil
end
local aged, passed, has_reader = unpack(call('HMGET', key.meta, 'aged', 'passed', 'stream_has_reader'))
aged, passed = aged or '0-0', passed == 'all' and math.huge or passed or 0

for _, result in ipairs(aged == args.after and args.results or {}) do
  local id, name = result.id, result.document
  local is_read = call('ZSCORE', key.read, id) or place(id) <= math.max(passed, call('ZSCORE', key.read, name) or 0)
  -- `wait` and `get` never return a notice to forget, so only a reader of the stream is owed one.
  if is_read or (result.notice and not has_reader) then
    call('XDEL', key.output, id)
    call('ZREM', key.overdue, id)
  elseif entry_of(key.output, id) then
    call('ZADD', key.overdue, score_of(name), id)
  end
  aged = id
end
call('HSET', key.meta, 'aged', aged)
local young = call('XRANGE', key.output, '(' .. aged, '+', 'COUNT', 1)[1]
call('ZREMRANGEBYSCORE', key.read, '-inf', young and place(young[1]) - 1 or '+inf')

local held_up = call('ZCARD', key.overdue) > setting.max_unread
if held_up then call('HSET', key.held_up, key.output, 'unread') else call('HDEL', key.held_up, key.output) end
return {aged, math.max(now - retention, 0), held_up}
