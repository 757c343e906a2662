-- Deletes a stream's entries. No group is left waiting for them, and a judge that holds one
-- commits nothing.
-- args: stream, ids, replacement (optional: commands to run if the one entry is still there)
-- Returns how many were still there.
-- include guard
if args.replacement and entry_of(args.stream, args.ids[1]) then run_all(args.replacement) end
for _, group in ipairs(groups_of(args.stream)) do call('XACK', args.stream, group.name, unpack(args.ids)) end
if args.stream == key.output then call('ZREM', key.overdue, unpack(args.ids)) end
return call('XDEL', args.stream, unpack(args.ids))
