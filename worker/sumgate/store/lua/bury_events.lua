-- Moves an entry of the events that does not decode to the dead letters. Safe to replay.
-- args: id, and those of include/letter.lua
-- include guard
-- include letter
if call('XDEL', key.events, args.id) == 0 then return end
for _, group in ipairs(call('XINFO', 'GROUPS', key.events)) do
  call('XACK', key.events, to_table(group).name, args.id)
end
-- By this `forget` knows that the letter may hold the text of documents that it no longer names.
post('events', args.id)
