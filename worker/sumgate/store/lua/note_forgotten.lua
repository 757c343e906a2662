-- Remembers that a document was forgotten, and when, and its highest revision, but nothing else.
-- args: document, above (optional: set aside a revision above this one, and return it)
-- include document
local notes = load(key.notes, args.document)
if args.above then
  raise_highest(notes, math.max(base_of(load(key.document, args.document)), highest_in(notes), args.above) + 1)
end
call('DEL', notes.hash)
call('HSET', notes.hash, 'forgotten', now, 'highest', highest_in(notes))
call('ZREM', key.read, args.document)
expire(notes, retention)
return highest_in(notes)
