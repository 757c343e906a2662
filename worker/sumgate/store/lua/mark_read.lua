-- Notes that a reader without a group has had some results.
-- args: ids; or document, and the revision of the record that the reader has had
-- include results
local last = call('XREVRANGE', key.output, '+', '-', 'COUNT', 1)[1]
last = last and place(last[1]) or 0

-- Results that were given up stay so, and count as read. Later ones are kept again.
if call('HDEL', key.meta, 'given_up') == 1 then
  call('HSET', key.meta, 'passed', last)
  call('HDEL', key.meta, 'aged')
end

local ids = args.ids
if ids then
  call('HSETNX', key.meta, 'stream_has_reader', 1)
else
  local count, status, revision =
    unpack(call('HMGET', key.document .. args.document, 'count', 'status', 'revision'))
  -- It has changed since, and the reader has not seen that.
  if count and not (status and tonumber(revision) == args.revision) then return end
  if count then call('ZADD', key.fetched, last, args.document) end
  ids = overdue_of(args.document)
end
for _, id in ipairs(ids) do call('ZADD', key.read, place(id), id) end
