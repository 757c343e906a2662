-- Moves a state that does not decode to the dead letters. A chunk is then as if it had not come,
-- so it can be sent again. A document's own state is made anew from its chunks. Safe to replay.
-- args: job, stored (the state as it was read), commands (of which the first adds the letter)
-- include document
-- include guard
local document, slot, version = locate(args.job)
if not version or (read_state(document, slot) or '') ~= args.stored then return end

-- With its job and its run, `forget` finds the letter even if no id can be read in it.
local run_id = document.run and call('HGET', key.run .. document.run, 'id') or nil
for _, word in ipairs({'job', args.job, run_id and 'run_id', run_id}) do table.insert(args.commands[1], word) end
local letter = run_all(args.commands)[1]
remove_state(document, slot)
if slot == DOCUMENT then return end

local notes = load(key.notes, document.name)
call('HSET', notes.hash, 'dead:' .. slot, letter)
expire(notes, retention)
call('HDEL', document.hash, 'v:' .. slot, 'n:' .. slot)
local was = call('ZSCORE', key.held, args.job) and 'held' or call('ZSCORE', key.parked, args.job) and 'failed'
local was_open = unlist(args.job)
count_in_run(document.run, {chunks = -1, dead_letters = 1, [was or 'accepted'] = was_open and 0 or -1})

if document.arrived == 1 then
  count_in_run(document.run, {[document.status and 'documents_' .. document.status or 'open_documents'] = -1})
  return remove_document(document)
end
update(document, {
  -- Its own revision can't be read, so it starts again above all of its document's.
  base = highest_in(document),
  -- No producer knows that this chunk is wanted again, so it is not waited for.
  timed_out = document.arrived == document.count and '1' or nil,
  arrived = document.arrived - 1,
  open = document.open - (was_open and 1 or 0),
})
if document.status and was == 'held' then keep_or_expire(document) end
if was_open then close_if_ready(document) end
