-- Notes that a reader without a group has had some results. results.py tells how it works.
-- args: ids; or document, and the revision of the record that the reader has had
local last = call('XREVRANGE', key.output, '+', '-', 'COUNT', 1)[1]
last = last and place(last[1]) or 0
-- Results that were given up stay so. Later ones are kept again.
if call('HGET', key.meta, 'passed') == 'all' then call('HSET', key.meta, 'passed', last) end

local ids = args.ids
if ids then
  call('HSETNX', key.meta, 'stream_has_reader', 1)
else
  local count, status, revision = unpack(call('HMGET', key.document .. args.document, 'count', 'status', 'revision'))
  -- It has changed since, and the reader has not seen that.
  if count and not (status and tonumber(revision) == args.revision) then return end
  if count then call('ZADD', key.read, last, args.document) end
  ids = call('ZRANGEBYSCORE', key.overdue, score_of(args.document), score_of(args.document))
end
-- An overdue result goes at once, unless a group has come since it was listed.
local has_group = groups_of(key.output)[1]
for _, id in ipairs(ids) do
  if not has_group and call('ZREM', key.overdue, id) == 1 then
    call('XDEL', key.output, id)
  else
    call('ZADD', key.read, place(id), id)
  end
end
