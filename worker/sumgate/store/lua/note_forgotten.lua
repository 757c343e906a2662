-- Remembers that a document was forgotten, and when, and its highest revision, but nothing else.
-- args: document, above (optional: set aside a revision above this one, and return it)
-- include revision
local notes = key.notes .. args.document
local highest = highest_in(notes)
if args.above then
  local count, base = unpack(call('HMGET', key.document .. args.document, 'count', 'base'))
  highest = math.max(base_of(args.document, count, base), highest, args.above) + 1
end
call('DEL', notes)
call('ZREM', key.fetched, args.document)
call('HSET', notes, 'forgotten', now, 'highest', highest)
expire_in(notes, retention())
return highest
