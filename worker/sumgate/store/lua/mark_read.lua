-- Notes that a reader without a group has had some results.
-- args: ids; or document, and the revision of the record that the reader has had
-- include results
-- A full Redis allows this write, and then the rest.
if call('HDEL', key.meta, 'given_up') == 1 then pass_up_to(last_result()) end

local ids = args.ids
if ids then
  call('HSETNX', key.meta, 'stream_has_reader', 1)
else
  local count, status, revision =
    unpack(call('HMGET', key.document .. args.document, 'count', 'status', 'revision'))
  -- It has changed since, and the reader has not seen that.
  if count and not (status and tonumber(revision) == args.revision) then return end
  if count then call('ZADD', key.fetched, last_result(), args.document) end
  ids = overdue_of(args.document)
end
for _, id in ipairs(ids) do call('ZADD', key.read, place(id), id) end
