-- Remembers that a document was forgotten, and when, and its highest revision, but nothing else.
-- args: document, retention, above (optional: set aside a revision above this one, and return it)
-- include revision
local notes = key.notes .. args.document
local highest = highest_in(notes)
if args.above then highest = math.max(base_of(args.document), highest, args.above) + 1 end
-- A full Redis allows this write, and then the rest.
call('DEL', notes)
call('ZREM', key.fetched, args.document)
call('HSET', notes, 'forgotten', now, 'highest', highest)
expire_in(notes, args.retention)
return highest
