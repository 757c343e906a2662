-- Removes old results that have been read since they were listed as overdue, and holds up intake
-- while too many are not. If the output has a group, trim.lua does all that.
-- args: max_unread, limit, readers (what stands for a group's name)
-- Returns nil if it has a group, else {1 if there is more to do, 1 if intake is held up,
--   the id up to which results have been aged, the last id that is old}.
-- include results
local old = math.max(now - retention(), 0)

local kind = call('TYPE', key.output).ok
if kind ~= 'stream' and kind ~= 'none' then return nil end
if has_group(key.output) then
  call('UNLINK', key.overdue, key.overdue_by_document)
  call('HDEL', key.meta, 'aged')
  local first = call('XRANGE', key.output, '-', '+', 'COUNT', 1)[1]
  for _, marks in ipairs({key.read, key.fetched}) do
    call('ZREMRANGEBYSCORE', marks, '-inf', first and place(first[1]) - 1 or '+inf')
  end
  return nil
end

local read = call('ZRANGEBYSCORE', key.read, '-inf', old * 1000 + 999, 'LIMIT', 0, args.limit)
for _, id in ipairs(read) do remove_result(id) end

local aged = call('HGET', key.meta, 'aged') or '0-0'
local waiting = call('XRANGE', key.output, '(' .. aged, '+', 'COUNT', 1)[1]
call('ZREMRANGEBYSCORE', key.fetched, '-inf', waiting and place(waiting[1]) - 1 or '+inf')

local held_up = call('ZCARD', key.overdue_by_document) > args.max_unread
if held_up then
  call('HSET', key.held_up, key.output, args.readers)
else
  call('HDEL', key.held_up, key.output)
end
return {#read == args.limit and 1 or 0, held_up and 1 or 0, aged, string.format('%d', old)}
