-- Remembers that a document was forgotten, and when, but nothing else of it.
-- args: document, retention
local notes = key.notes .. args.document
-- A full Redis allows this write, and then the rest.
call('DEL', notes)
call('HSET', notes, 'forgotten', now)
call('PEXPIRE', notes, args.retention)
