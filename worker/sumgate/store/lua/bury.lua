-- Moves a state that does not decode to the dead letters. A chunk is then as if it had not come,
-- so it can be sent again. A document's own state is made anew from its chunks. Safe to replay.
-- args: job, stored (the state as it was read), letter (the command that adds it), and the
--   further commands
-- Returns 1 if it was still there.
-- include guard
-- include lanes
-- include document
-- include state
-- include standing
local document, slot, name = locate(args.job)
local version, count, arrived, open, status, timed_out, run = unpack(
  call('HMGET', document, 'v:' .. slot, 'count', 'arrived', 'open', 'status', 'timed_out', 'run'))
if not version or (read_state(document, slot) or '') ~= args.stored then return 0 end

-- With these two, `forget` finds the letter even if no id can be read in it.
run = run and key.run .. run
local run_id = run and call('HGET', run, 'id')
for _, word in ipairs({'job', args.job, run_id and 'run_id' or nil, run_id or nil}) do
  table.insert(args.letter, word)
end
local letter = call(unpack(args.letter))
for _, command in ipairs(args.commands) do call(unpack(command)) end
remove_state(document, slot)
if slot == DOCUMENT then return 1 end

local was = standings(name, tonumber(slot), tonumber(slot))[1]
call('HDEL', document, 'v:' .. slot, 'n:' .. slot)
unlist(args.job)
call('HSET', key.notes .. name, 'dead:' .. slot, letter)
expire_in(key.notes .. name, retention())
if run then
  call('HINCRBY', run, 'chunks', -1)
  call('HINCRBY', run, 'dead_letters', 1)
  if was ~= 'open' then call('HINCRBY', run, was, -1) end
end

local closing = name .. ':' .. DOCUMENT
if arrived == '1' then
  keep_for_review(document, false)
  remove_document(name)
  unlist(closing)
  if run and status then call('HINCRBY', run, 'documents_' .. status, -1) end
  if run then count_open_documents(run, status and 0 or -1) end
  return 1
end
-- Its own revision can't be read, so it starts again above all of its document's.
call('HSET', document, 'base', highest_in(document))
if status and was == 'held' and not any_held(name, count) then
  keep_for_review(document, false)
  expire_in(document, retention())
end
open = open - (was == 'open' and 1 or 0)
call('HSET', document, 'arrived', arrived - 1, 'open', open)
-- No producer knows that this chunk is wanted again, so it is not waited for.
if arrived == count then call('HSET', document, 'timed_out', 1) end
if was == 'open' and open == 0 and (timed_out or arrived == count) then
  schedule('finalize', closing, 0)
end
return 1
